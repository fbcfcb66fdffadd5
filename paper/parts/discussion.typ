#import "../layout.typ": has-numbers, numbers, said
#import "../contents.typ": is-measured

= Discussion <sec-discussion>

#if is-measured("handshakes") and has-numbers("suite-guidance") [
  == Choosing a suite

  #numbers("suite-guidance")

  The two halves of a suite are not equally urgent. A recorded connection can be decrypted years later, but a forged
  signature is of use only at the time of the handshake. So the key exchange should change first, and the certificates
  can follow. A hybrid key exchange is the cautious first step, since it stays secure if the new algorithm is broken.
  @tab-suite-guidance gives a suite for each need, from those that we measured. #said("suite-guidance", "steps")

  Before choosing, count the bytes of the server's reply with your real certificate chain.
  TCP usually sends about 14 kB before it must wait for an acknowledgement, so a larger reply
  costs another round trip. Then time the code that your device will really run, since a library may choose other
  code on another processor. Where connections can be kept open or resumed, they pay for few
  handshakes, and the choice matters less.
]

== Threats to validity

_Hosts._ #said("paper-threats", "hosts")

_Path._ #said("paper-threats", "path")

_Energy._ #said("paper-threats", "energy")

_Code._ We time implementations, and not algorithms. Some have had years of tuning and others exist only as portable
code, and a caption says where those that it compares differ in that. We did not run the scripts of the studies that we
build on, so a difference from their figures cannot be credited to any one cause.

_Workload._ Unless we say otherwise, a server presents one certificate and sends no data. A web server's chain is
larger, and most connections carry data or are resumed. Clients that wait for each reply also ease off when the server
is slow, which independent users do not.

_Many comparisons._ Each interval is for one comparison, so about one in twenty will miss the true value. A fixed rule
chooses the suites that our findings compare, so the results do not influence that choice.

_Repeatability._ #said("paper-threats", "repeatability")
