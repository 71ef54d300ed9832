base: cpu
checkpoint: golden/calibrated
precision: float32
compile: false
