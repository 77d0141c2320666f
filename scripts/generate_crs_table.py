"""Writes src/geo/crs-table.ts from the EPSG database in pyproj.

Usage: pip install pyproj && python scripts/generate_crs_table.py
"""

import json
import math
import re
import sqlite3
import warnings
from collections import defaultdict
from pathlib import Path

from pyproj import CRS, database, datadir
from pyproj.exceptions import CRSError
from pyproj.transformer import TransformerGroup

OUTPUT_PATH = Path(__file__).parent.parent / "src/geo/crs-table.ts"
# The methods for which proj4js agrees with PROJ, as test/geo/crs.test.ts verifies.
METHODS = set("longlat tmerc utm lcc aea laea merc stere sterea omerc somerc krovak cass poly nzmg col_urban".split())
IGNORED_PARAMETERS = set("ellps datum a b rf f R pm towgs84 nadgrids units to_meter no_defs type wktext".split())
GLOBAL_BOUNDS = [-180, -90, 180, 90]
UNKNOWN_ACCURACY_METERS = 30
METERS_PER_ARC_SECOND = 31
# Tokyo 1892, MGI (Ferro) and S-JTSK (Ferro), on which GDAL releases disagree by over 100 m.
EXCLUDED_DATUMS = {1048, 6805, 6818}
# GGD, NZGD49 and Nord Sahara 1959, which differ from GDAL's result by more than their published accuracy.
MIN_ACCURACY_METERS = {1404: 4, 6272: 8, 6307: 6}


def parse_parameters(text: str) -> dict[str, str]:
    return dict(re.findall(r"\+?(\w+)=?(\S*)", text))


def compute_helmert(pipeline: str) -> list[float] | None:
    """Returns the pipeline's seven position-vector parameters, or None if it uses a grid or a geographic offset."""
    total = [0.0] * 7
    for step in map(parse_parameters, pipeline.split("step")):
        if re.search("grid|offset|tinshift|deform|molodensky", step.get("proj", "")):
            return None
        if step.get("proj") not in ("helmert", "molobadekas"):
            continue
        x, y, z, rx, ry, rz, scale, px, py, pz = (float(step.get(key, 0)) for key in "x y z rx ry rz s px py pz".split())
        if step.get("convention") == "coordinate_frame":
            rx, ry, rz = -rx, -ry, -rz
        # Molodensky-Badekas rotates and scales about the pivot (px, py, pz).
        ax, ay, az = (math.radians(angle / 3600) for angle in (rx, ry, rz))
        x -= scale * 1e-6 * px + ay * pz - az * py
        y -= scale * 1e-6 * py + az * px - ax * pz
        z -= scale * 1e-6 * pz + ax * py - ay * px
        sign = -1 if "inv" in step else 1
        total = [round(before + sign * value, 5) for before, value in zip(total, (x, y, z, rx, ry, rz, scale))]
    return total


def list_shifts(crs: CRS, min_accuracy: float) -> list[list]:
    """Returns [west, south, east, north, accuracy, towgs84] rows, the most accurate first."""
    group = TransformerGroup(crs, 4326)
    shifts, largest_meters = [], 0.0
    for transformer in group.transformers:
        helmert = compute_helmert(transformer.definition)
        if helmert is None or transformer.area_of_use is None or "Ballpark" in transformer.description:
            continue
        largest_meters = max(largest_meters, math.hypot(*helmert[:3]), METERS_PER_ARC_SECOND * math.hypot(*helmert[3:6]))
        accuracy = transformer.accuracy if 0 <= transformer.accuracy < 999 else UNKNOWN_ACCURACY_METERS
        towgs84 = ",".join(f"{value + 0:.10g}" for value in (helmert if any(helmert[3:]) else helmert[:3]))
        shifts.append([*transformer.area_of_use.bounds, round(accuracy, 1), towgs84])
    is_geocentric = abs(crs.ellipsoid.semi_major_metre - 6378137) < 0.5 and crs.ellipsoid.inverse_flattening > 298
    if is_geocentric and largest_meters < 3:
        return [[*GLOBAL_BOUNDS, 0, "0,0,0"]]
    shifts.sort(key=lambda shift: shift[4])
    return [[*shift[:4], max(shift[4], min_accuracy), shift[5]] for shift in shifts]


def normalize_name(name: str) -> str:
    """Must match normalizeName in src/geo/crs-definition.ts."""
    return re.sub(r"^d_|ensemble$|[^a-z0-9]", "", name.lower())


def format_projection(crs: CRS) -> str | None:
    """Returns the PROJ string without its datum, or None if its method is not supported."""
    try:
        text = crs.to_proj4()
    except CRSError:
        return None
    parameters = parse_parameters(text)
    if parameters.get("proj") not in METHODS:
        return None
    if "+nadgrids=@null" in text:
        return "+proj=merc +a=6378137 +b=6378137 +nadgrids=@null"
    is_spherical = "R" in parameters or "R_A" in parameters or parameters.get("f") == "0"
    directions = "".join(axis.direction[0] for axis in crs.axis_info[:2])
    if is_spherical or (directions not in ("en", "ne", "nn", "ss") and "axis" not in parameters):
        return None
    unit = crs.axis_info[0].unit_conversion_factor
    unit = math.degrees(unit) if crs.is_geographic else unit
    kept = [token for token in text.split() if token[1:].split("=")[0] not in IGNORED_PARAMETERS]
    return " ".join(kept + ([] if math.isclose(unit, 1) else [f"+to_meter={unit:.15g}"]))


def main() -> None:
    warnings.simplefilter("ignore")
    connection = sqlite3.connect(Path(datadir.get_data_dir()) / "proj.db")
    datum_codes = dict(
        connection.execute(
            "SELECT code, datum_code FROM geodetic_crs WHERE auth_name = 'EPSG' AND type LIKE 'geographic%' "
            "ORDER BY deprecated, type, code"
        )
    )
    projected = connection.execute("SELECT code, geodetic_crs_code FROM projected_crs WHERE auth_name = 'EPSG'")
    datums, projections = {}, defaultdict(list)
    for code, geographic_code in [*zip(datum_codes, datum_codes), *projected]:
        crs, datum_code = CRS.from_epsg(code), datum_codes.get(geographic_code)
        if datum_code and datum_code not in datums:
            aliases = connection.execute(
                "SELECT alt_name FROM alias_name WHERE table_name = 'geodetic_datum' AND auth_name = 'EPSG' AND code = ?",
                [datum_code],
            )
            ellipsoid, meridian = crs.ellipsoid, crs.prime_meridian
            datums[datum_code] = [
                sorted({normalize_name(name) for name in [crs.datum.name, *(alias for (alias,) in aliases)]}),
                round(ellipsoid.semi_major_metre, 4),
                round(ellipsoid.inverse_flattening, 9),
                round(math.degrees(meridian.longitude * meridian.unit_conversion_factor), 10),
                [] if datum_code in EXCLUDED_DATUMS else list_shifts(crs.to_2d(), MIN_ACCURACY_METERS.get(datum_code, 0)),
            ]
        projection = format_projection(crs)
        if projection and datum_code and datums[datum_code][-1]:
            projections[projection].append(f"{code}:{datum_code}")

    datum_lines = (f"{code} {json.dumps(datum, separators=(',', ':'))}" for code, datum in sorted(datums.items()))
    crs_lines = (f"{projection}| {' '.join(codes)}" for projection, codes in sorted(projections.items()))
    version = database.get_database_metadata("EPSG.VERSION")
    OUTPUT_PATH.write_text(
        f"// Generated by scripts/generate_crs_table.py from the EPSG Geodetic Parameter Dataset {version} (IOGP).\n\n"
        "/** One datum per line: its code, then [names, semi-major axis, inverse flattening, prime meridian, shifts]. */\n"
        "export const DATUM_TABLE = `\n" + "\n".join(datum_lines) + "\n` as string;\n\n"
        "/** One projection per line: its PROJ string, then each `CRS code:datum code` that uses it. */\n"
        "export const CRS_TABLE = `\n" + "\n".join(crs_lines) + "\n` as string;\n"
    )


if __name__ == "__main__":
    main()
