# For a model of the example data: wiresum deploy BUNDLE --config actions.yaml
version: 1

policy:
  settle: 8                # act from a flow's eighth packet
  act_on_midstream: false  # and not on TCP flows met without their SYN

classes:                   # a class that is left out is only counted
  mqtt: {dscp: EF}
  amqp: {dscp: AF21}
  coap: {dscp: 10, port: 3}
  unknown: count           # or drop

forwarding:                # from port: to port; others go to their pair
  0: 2
  2: 0
