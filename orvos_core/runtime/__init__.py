"""Device, precision, compiling, the model hub and the watchdog."""

import sys

# OpenVINO and NNCF report to an analytics service, unless this package cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
