"""package.xml lists what the package uses, and no more."""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
ROSDEP_KEYS = {"python3-lark-parser": "lark", "ros2launch": "launch"}
EXTRAS = {"distributed", "gymnasium", "numba", "pettingzoo", "pgmpy", "rosbags", "unified_planning"}
# Needed only with a robot or a bridge that has them anyway.
ROBOTS_OWN = {"control_msgs", "hri_msgs", "irobot_create_msgs", "ros_gz_interfaces"}


def test_the_dependencies_are_those_that_are_imported_or_named_in_a_type():
    used = {"rosidl_default_runtime"}  # By the generated modules.
    for pattern in ("qos_rl_nodes/**/*.py", "launch/*.py", "config/**/*.yaml", "[ms][sr][gv]/*"):
        for text in map(Path.read_text, ROOT.glob(pattern)):
            used.update(re.findall(r"(?m)^ *from (\w+)[\w.]* import ", text))
            used.update(re.findall(r"(?m)^ *import (\w+)[\w.]*(?: as \w+)?$", text))
            used.update(re.findall(r"\b(\w+_(?:msgs|srvs|interfaces))/", text))
    used -= {*sys.stdlib_module_names, *EXTRAS, *ROBOTS_OWN, "qos_rl_nodes"}
    manifest = ElementTree.parse(ROOT / "package.xml")
    keys = [each.text for tag in ("depend", "exec_depend") for each in manifest.iter(tag)]
    assert {ROSDEP_KEYS.get(key, key.removeprefix("python3-")) for key in keys} == used
