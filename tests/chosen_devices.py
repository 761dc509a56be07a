"""The devices that the tests run on."""

import os

DEVICES = os.environ.get("WEFT_TEST_DEVICES", "cpu,vulkan,webgpu").split(",")
