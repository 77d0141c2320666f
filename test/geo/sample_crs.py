"""Prints a JSON line for each of COUNT random EPSG and Esri systems: a GeoTIFF, a .prj and GDAL's position for both.

Usage: sample_crs.py COUNT SEED. It also prints FIXED_NAMES.
It makes the calls that gdaltransform makes, without a process for each system.
"""

import base64
import json
import random
import sys

from osgeo import gdal, osr

gdal.UseExceptions()
osr.UseExceptions()
gdal.PushErrorHandler("CPLQuietErrorHandler")
PATH = "/vsimem/sample.tif"
# A datum whose Esri name omits its prime meridian, and one that EPSG and Esri shift differently.
FIXED_NAMES = {"EPSG:4806", "ESRI:104022", "ESRI:104645"}


def create_crs(name):
    crs = osr.SpatialReference()
    crs.SetFromUserInput(name)
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def create_sample(info, generator, wgs84):
    name = f"{info.auth_name}:{info.code}"
    crs = create_crs(name)
    longitude = info.west_lon_degree + (info.east_lon_degree - info.west_lon_degree) % 360.001 * generator.uniform(0.3, 0.7)
    latitude = info.south_lat_degree + (info.north_lat_degree - info.south_lat_degree) * generator.uniform(0.3, 0.7)
    x, y, _ = osr.CoordinateTransformation(wgs84, crs).TransformPoint((longitude + 180) % 360 - 180, latitude)
    step = 1e-6 if crs.IsGeographic() else 0.1
    dataset = gdal.GetDriverByName("GTiff").Create(PATH, 2, 2)
    dataset.SetSpatialRef(crs)
    dataset.SetGeoTransform([x, step, 0, y, 0, -step])
    dataset = None
    dataset = gdal.Open(PATH)
    longitude, latitude, _ = osr.CoordinateTransformation(dataset.GetSpatialRef(), wgs84).TransformPoint(x, y)
    file = gdal.VSIFOpenL(PATH, "rb")
    tiff = gdal.VSIFReadL(1, 100_000, file)
    gdal.VSIFCloseL(file)
    sample = {
        "name": name,
        "method": info.projection_method,
        "tiff": base64.b64encode(tiff).decode(),
        "worldFile": f"{step} 0 0 {-step} {x + step / 2} {y - step / 2}",
        "wkt": crs.ExportToWkt(["FORMAT=WKT1_ESRI"]),
        "expected": {"longitude": longitude, "latitude": latitude},
    }
    return json.dumps(sample, allow_nan=False)


def main():
    generator, wgs84 = random.Random(int(sys.argv[2])), create_crs("EPSG:4326")
    types = (osr.OSR_CRS_TYPE_PROJECTED, osr.OSR_CRS_TYPE_GEOGRAPHIC_2D)
    infos = [
        info
        for authority in ("EPSG", "ESRI")
        for info in osr.GetCRSInfoListFromDatabase(authority)
        if info.type in types and info.bbox_valid
    ]
    fixed = [info for info in infos if f"{info.auth_name}:{info.code}" in FIXED_NAMES]
    for info in generator.sample(infos, min(int(sys.argv[1]), len(infos))) + fixed:
        try:
            print(create_sample(info, generator, wgs84))
        except (RuntimeError, TypeError, ValueError):
            continue  # GDAL itself cannot transform or write this system.


main()
