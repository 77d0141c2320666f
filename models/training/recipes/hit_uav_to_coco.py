"""Converts a HIT-UAV label file to COCO format: python hit_uav_to_coco.py SOURCE.json TARGET.json"""

import json
import sys
from pathlib import Path

source_path, target_path = map(Path, sys.argv[1:])
document = json.loads(source_path.read_bytes())
images = [image | {"file_name": image["filename"]} for image in document["images"]]
coco = {"images": images, "annotations": document["annotation"], "categories": document["categories"]}
target_path.write_text(json.dumps(coco))
