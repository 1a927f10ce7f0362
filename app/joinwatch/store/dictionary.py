"""The text that stored values are compressed against. NEVER EDIT IT: stored rows need each byte.

It is a request and two audits, without their names and times. If the audit's wording changes, rows
only grow a little. A better dictionary would be a second one: each value names its own by checksum.
"""

_PEM = """-----BEGIN CERTIFICATE-----
-----END CERTIFICATE-----
-----BEGIN CERTIFICATE REQUEST-----
-----END CERTIFICATE REQUEST-----
"""

_JSON = r"""
{"uid":"","name":"csr-","created_at":"Z","signer":"kubernetes.io/kube-apiserver-client-kubelet","r
equestor":"system:bootstrap:","content":{"common_name":"system:node:N","key_type":"ECDSA","key_bit
s":256},"node":"N","groups":["system:bootstrappers","system:bootstrappers:kubeadm:default-node-tok
en","system:authenticated"],"usages":["digital signature","client auth"],"decision":{"approved":tr
ue,"at":"Z","reason":"JoinwatchApproved","message":"joinwatch intent : Approved by rule:R; the aud
it said verified.","program":"joinwatch"},"issued":true,"certificate":{"not_before":"Z","not_after
":"Z","serial":"","common_name":"system:node:N","issued_at":"Z"},"position":0,"deleted_at":"Z","fi
nal_verdict":"verified","final_headline":"N is expected by policy rule R.","final_timing":"at-the-
time","final_audit_at":"Z","deletion_seen":true}{"request":{"uid":"","name":"csr-","created_at":"Z
","signer":"kubernetes.io/kube-apiserver-client-kubelet","requestor":"system:bootstrap:","content"
:{"common_name":"system:node:N","key_type":"ECDSA","key_bits":256},"node":"N","groups":["system:bo
otstrappers","system:bootstrappers:kubeadm:default-node-token","system:authenticated"],"usages":["
digital signature","client auth"],"position":0},"audit":{"verdict":"verified","purpose":"join","he
adline":"N is expected by policy rule R.","checks":[{"id":"signer","title":"Kubelet signer","resul
t":"pass","message":"Addressed to the kubelet client signer.","saw":"kubernetes.io/kube-apiserver-
client-kubelet","expected":"kubernetes.io/kube-apiserver-client-kubelet or kubernetes.io/kubelet-s
erving","source":"the request"},{"id":"requestor","title":"Who is asking","result":"pass","message
":"Filed by a bootstrap token.","saw":"system:bootstrap:, in the groups system:bootstrappers, syst
em:bootstrappers:kubeadm:default-node-token, system:authenticated","expected":"a bootstrap token,
 OpenShift's node-bootstrapper, or the policy's bootstrap list","source":"the API server's authent
ication"},{"id":"reserved-names","title":"No API server or Service names","result":"pass","message
":"Does not apply: it asks for no address.","saw":"","expected":"","source":"the request"},{"id":"
signer-rules","title":"The signer's rules","result":"pass","message":"Its usages are those of a ku
belet.","saw":"usages: digital signature, client auth; names: none","expected":"usages: client aut
h, digital signature, optionally key encipherment; names: none","source":"the request"},{"id":"nod
e","title":"The Node","result":"pass","message":"No Node is called N yet.","saw":"no such Node","e
xpected":"no Node of this name yet","source":"the cluster's Nodes"},{"id":"expected-node","title":
"Expected to join","result":"pass","message":"N is expected by policy rule R.","saw":"N","expected
":"a name that a Machine, a BareMetalHost or the policy expects","source":"policy rule R"},{"id":"
machine","title":"Its Machine","result":"pass","message":"Does not apply: it asks for no serving a
ddress.","saw":"","expected":"","source":"the request"},{"id":"addresses","title":"Names and addre
sses","result":"pass","message":"Does not apply: it asks for no serving address.","saw":"","expect
ed":"","source":"the request"}],"names":[{"name":"N","result":"pass","message":"N is expected by p
olicy rule R.","sources":["policy rule R"]}]{"request":{"uid":"","name":"csr-","created_at":"Z","s
igner":"kubernetes.io/kubelet-serving","requestor":"system:node:N","content":{"common_name":"syste
m:node:N","dns_names":["N"],"ips":["A"],"key_type":"ECDSA","key_bits":256},"node":"N","groups":["s
ystem:nodes","system:authenticated"],"usages":["digital signature","server auth"],"position":0},"a
udit":{"verdict":"verified","purpose":"join","headline":"Every name and address is backed by polic
y rule R.","checks":[{"id":"signer","title":"Kubelet signer","result":"pass","message":"Addressed
 to the kubelet serving signer.","saw":"kubernetes.io/kubelet-serving","expected":"kubernetes.io/k
ube-apiserver-client-kubelet or kubernetes.io/kubelet-serving","source":"the request"},{"id":"pars
e","title":"Well-formed request","result":"pass","message":"One well-formed request, signed by its
 own key.","saw":"system:node:N","expected":"one signed request for one node, with plain names and
 nothing else","source":"the request"},{"id":"requestor","title":"Who is asking","result":"pass","
message":"The node itself is asking.","saw":"system:node:N, in the groups system:nodes, system:aut
henticated","expected":"system:node:N, in the group system:nodes","source":"the API server's authe
ntication"},{"id":"reserved-names","title":"No API server or Service names","result":"pass","messa
ge":"It asks for nothing that belongs to the API server or a Service.","saw":"N, A","expected":"no
 name or address of the API server or of a Service","source":"the kubernetes Service"},{"id":"sign
er-rules","title":"The signer's rules","result":"pass","message":"Its usages are those of a kubele
t.","saw":"usages: digital signature, server auth; names: N, A","expected":"usages: digital signat
ure, server auth, optionally key encipherment; names: at least one","source":"the request"},{"id":
"key","title":"Key strength","result":"pass","message":"The key is strong enough: ECDSA, 256 bits.
","saw":"ECDSA, 256 bits","expected":"RSA of 2048 bits or more, ECDSA P-256 or larger, or Ed25519"
,"source":"the request"},{"id":"lifetime","title":"Lifetime","result":"pass","message":"It asks fo
r no lifetime, so the signer's own applies.","saw":"none","expected":"at most 31708800 seconds","s
ource":"the policy's max_lifetime"},{"id":"superseded","title":"Newest request","result":"pass","m
essage":"No newer request replaces it.","saw":"no newer request","expected":"the node's newest req
uest of this kind","source":"the cluster's requests"},{"id":"node","title":"The Node","result":"pa
ss","message":"Node N exists.","saw":"Node N","expected":"Node N","source":"the cluster's Nodes"},
{"id":"expected-node","title":"Expected to join","result":"pass","message":"Does not apply: this i
s not a node's first request.","saw":"","expected":"","source":"the request"},{"id":"machine","tit
le":"Its Machine","result":"pass","message":"The node has no Machine, and does not need one.","saw
":"none","expected":"at most one Machine, with this name","source":"the inventory"},{"id":"address
es","title":"Names and addresses","result":"pass","message":"Every name and address is backed by p
olicy rule R.","saw":"N, A","expected":"names and addresses that something other than the node bac
ks","source":"policy rule R"}],"names":[{"name":"N","result":"pass","message":"Backed by policy ru
le R.","sources":["policy rule R"]},{"name":"A","result":"pass","message":"Backed by policy rule R
.","sources":["policy rule R"]}],"digest":"","timing":"at-the-time","at":"Z"},"request_pem":"-----
BEGIN CERTIFICATE REQUEST-----\n-----END CERTIFICATE REQUEST-----\n","policy_digest":"","decided_a
t":"Z"}
"""

DICTIONARY = (_PEM + _JSON.replace("\n", "")).encode()
