base: fast
reasoner: ground
ground:
  model: golden/served
  memory_gb: 7.5
  server: http://workstation:8000/v1
  coordinates: pixels
  json_schema: false
  logprobs: false
  timeout_s: 12
  retry_s: 2.5
  threshold: 0.6
  max_instances: 5
  frame_tokens: 512
  small_tokens: 64
  context_frames: 3
  keyframes: 2
