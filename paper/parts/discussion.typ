#import "../layout.typ": has-numbers, numbers, said
#import "../contents.typ": is-measured

= Discussion <sec-discussion>

#if is-measured("handshakes") and has-numbers("guidance") [
  == Choosing a suite

  #numbers("guidance")

  The two halves of a suite are not equally urgent. A recorded connection can be decrypted years later, but a forged
  signature is of use only at the time of the handshake. So the key exchange should change first, and the certificates
  can follow. @tab-guidance gives a suite for each need, from those that we measured. #said("guidance", "steps")

  Before choosing, count the bytes of the server's reply with your real certificate chain.
  TCP usually sends about 14 kB before it must wait for an acknowledgement, so a larger reply
  costs another round trip. Then time the code that your device will really run, since a processor without vector
  instructions runs other code than ours did. Where connections can be kept open or resumed, they pay for few
  handshakes, and the choice matters less.
]

== Threats to validity

_Hosts._ #said("threats", "hosts")

_Path._ #said("threats", "path")

_Energy._ #said("threats", "energy")

_Code._ We time implementations, and not algorithms. Some have had years of tuning and others exist only as portable
code, and a caption says where those that it compares differ in that. We did not run the scripts of the studies that we
repeat, so a difference from their figures cannot be credited to any one cause.

_Repeatability._ #said("threats", "repeatability")
