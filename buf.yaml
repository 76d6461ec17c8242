version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  except:
    # The read, take and claim calls share their messages, so that a caller learns one shape.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
  ignore:
    - proto/google
    - proto/grpc
