#import "../layout.typ": floating, tabulated
#import "../contents.typ": is-measured

= Background and related work

In a TLS 1.3 handshake, the client sends its share of a key exchange. The server replies with its own share, its
certificate and a signature, and the client verifies them. A certificate authority (CA) signs the certificate, and on
the web a _chain_ of certificates leads to a CA that the client trusts. We call a key exchange together with a signature algorithm
a _suite_. The classical suites use elliptic curves: X25519 or P-256 for the exchange, and ECDSA for the signature.

The post-quantum algorithms fall into families. ML-KEM @fips203 is a key exchange, and ML-DSA @fips204 and Falcon are
signatures, all built on lattices; their keys and signatures take one to a few kilobytes. SLH-DSA @fips205 and its
forerunner SPHINCS+ sign with hash functions alone, and their signatures take 8 kB or more. HQC and BIKE are key
exchanges built on error-correcting codes. A _hybrid_, such as X25519MLKEM768, runs a classical and a post-quantum
exchange together, and stays secure if either does. Kyber and Dilithium are the earlier versions of ML-KEM and ML-DSA,
and NTRU is another lattice key exchange. HQC-128 is the version of 2023, and HQC-1 its successor. Most algorithms come
at several of NIST's security _levels_, from 1 to 5.

In 5G, a device is called a UE. Its packets pass through a base station of the radio access network (RAN) to the
core's user plane function (UPF), which forwards them. The core's other functions register the UE and set up its
session, by calling each other over HTTP/2. One of them, the AMF, talks to the base station over a link called N2.

#floating(
  tabulated(
    (
      groups: (),
      text_columns: 4,
      headings: ("Study", "What it measures", "On what", "What it reports"),
      rows: (
        (
          "Hoque and Aydeger (2026)",
          "Latency and energy of handshakes, for 16 suites and up to 40 clients",
          "Two Raspberry Pi 5 boards, joined by Open5GS and an emulated RAN; BoringSSL",
          "Energy follows latency, the signature matters most, and computation sets the limit",
        ),
        (
          "Abbasi et al. (2025)",
          "Time, memory and energy of five algorithms, and handshakes against delay and packet size",
          "A server, a laptop and a 32-bit Arm board; liboqs 0.7.2",
          "Lattice algorithms are fast on all three, and add little once a link has delay",
        ),
        (
          "Faval et al. (2026)",
          "Requests between core functions, through post-quantum proxies",
          "free5GC in virtual machines; ML-KEM and ML-DSA behind REST services",
          "The proxies add a nearly constant 48 to 49 ms to a request",
        ),
        (
          "Kudaloor and Aijaz (2026)",
          "Algorithms by themselves, and handshakes a second",
          "Desktop machines and a Raspberry Pi; OpenSSL with the OQS provider",
          "Computation is acceptable, but size harms reliability at the edge",
        ),
      ),
    ),
    widths: (0.6fr, 1fr, 1fr, 1fr),
  ),
  [The four studies that this work builds on. We know the last only from its abstract and a machine-written summary.],
  "tab-repeated-studies",
  table,
  auto,
)

@tab-repeated-studies lists the four studies that we build on @hoque2026 @abbasi2025 @faval2026 @kudaloor2026. Each has its own
hardware, libraries and load generator, so their figures cannot be set beside each other as they stand.

_Post-quantum TLS over a network._ Paquin, Stebila and Tamvada @paquin2020 emulated links in the Linux kernel, and found
that loss above 3 to 5% starts to slow the algorithms whose messages span many packets. The published data of Sosnowski
et al. @sosnowski2023 show a further round trip when the server's reply is large. Kampanakis and Childs-Klein
@kampanakis2024 argue that a user waits for the last byte of the data, and not for the handshake, and that the relative
cost shrinks as the data grows. #if is-measured("network") [
  We use these three designs, and check our method against the results of the first two.
]

_The 5G core._ Pantani @pantani2026 built post-quantum TLS into Open5GS itself, and published packet captures of
registrations.
#if is-measured("sidecar") or is-measured("registration") [
  Like Faval et al., we leave the core's code as it is, and put a proxy beside each function.
]

_Benchmarking._ PQC-LEO @turino2025 automates the speed tests of liboqs and OpenSSL, on one machine or two, and averages
their results. We record each handshake instead, which gives distributions and intervals. Our design follows two older
warnings. Kalibera and Jones @kalibera2013 show that an experiment must be repeated at the level at which its variation
arises, such as a fresh start. Schroeder, Wierman and Harchol-Balter @schroeder2006 show that clients who wait for each
reply and clients who arrive independently can give very different results for one system.

#if is-measured("harness") [
  As far as we can tell, each of the four studies keeps its way of testing fixed. We vary that as well as the
  algorithms, which shows how much of a published figure the test itself can account for.
]
