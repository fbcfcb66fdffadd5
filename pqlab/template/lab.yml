# Your testbed. Check it with `pqlab doctor --testbed lab.yml`; docs/reference/testbeds.md has every key.
# As it stands, both ends are this machine. Replace each `local` with a host.

path: lan                 # or 5g, with Open5GS and UERANSIM: see docs/how-to/five-g-lab.md

hosts:
  ue1:
    role: client          # one or more
    ssh: local            # an alias from ~/.ssh/config, or user@host:port

  ue2:
    role: server          # exactly one
    ssh: local
    power: auto           # or pmic (a Pi 5), rapl, hwmon, none
    # Or any command that prints watts:  power: {name: USB meter, command: [read-watts, /dev/ttyUSB0]}
    # address: 192.0.2.2  # where it listens, if not where SSH reached it
    # port: 4433          # if a firewall needs a fixed one
    # power_model: {idle_w: 2.5, busy_core_w: 1.0}   # without a sensor; energy is then labelled estimated

  # core:                 # for path: 5g
  #   role: core
  #   ssh: core-vm
