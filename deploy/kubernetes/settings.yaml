# The variables that are no secret. Every service gets them, and reads its own.
apiVersion: v1
kind: ConfigMap
metadata:
  name: outboard
data:
  # Set these three.
  OUTBOARD_PUBLIC_URL: https://outboard.example.com
  OUTBOARD_S3_URL: https://s3.example.com/BUCKET/outboard
  AWS_REGION: us-east-1

  OUTBOARD_DATA_DIR: /data/outboard
  OUTBOARD_LISTEN: 0.0.0.0:7420
  OUTBOARD_METRICS_LISTEN: 0.0.0.0:7421
  OUTBOARD_TUNNEL_LISTEN: 0.0.0.0:7422
  # For `outboard` within a gateway's pod.
  OUTBOARD_URL: http://127.0.0.1:7420
