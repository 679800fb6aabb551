# For a model of the example data: wiresum deploy BUNDLE --config actions.yaml
version: 1

policy:
  act_on_midstream: false  # do not act on TCP flows met without their SYN

classes:                   # a class that is left out is only counted
  mqtt: {dscp: EF}
  amqp: {dscp: AF21}
  coap: {dscp: 10, port: 3}
  unknown: count           # or drop

forwarding:                # from port: to port; others go to their pair
  0: 2
  2: 0
