# EXAMPLES of how to write a budget. The figures are ours, for illustration; they come from no standard and
# no deployment. Replace them with your own.

iot-fleet:
  about: Battery-powered sensors that each connect now and then over a narrow link
  level: 1
  latency_ms: 1000
  energy_mj: 50
  handshake_bytes: 10000
  link: LTE-M

vehicle-to-infrastructure:
  about: Vehicles that must finish a handshake with a roadside unit as they pass it
  level: 1
  latency_ms: 100
  clients: 10
  link: {delay_ms: 10, rate_kbit_s: 6000}

firmware-updates:
  about: Rare connections whose authenticity must last as long as the device, where time hardly matters
  level: 3
  latency_ms: 5000
  link: LTE-M

payment-service:
  about: A busy server that must keep recorded traffic secret, and keeps its classical certificates for now
  level: 1
  classical_signature: true
  latency_ms: 60
  clients: 10
  handshakes_per_s: 200
  link: {delay_ms: 10}
