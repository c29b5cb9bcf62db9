#!/usr/bin/env bash
# What `make lab` runs: three whole clusters, the demo's fleet on a Git server, and Exclave installed from it.
set -euo pipefail
cd "$(dirname "$0")/../.."
export LAB=${LAB:-/tmp/exclave-lab}
lab=$PWD/test/lab/lab.sh

say() { printf '\n%s\n' "$*"; }
die() { echo "make lab: $*" >&2 && exit 1; }

[ "$EUID" = 0 ] || die 'whole clusters need root: sudo make lab'
[ ! -e "$LAB" ] || die "a lab is up already. Enter it with: sudo $LAB/shell, or end it with: sudo LAB=$LAB $lab down"
PATH=$PATH:/usr/local/go/bin
command -v go >/dev/null || die 'sudo has dropped Go from PATH: sudo env "PATH=$PATH" make lab'

say 'Building exclave and its image.'
built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o "$built/exclave" ./cmd/exclave
go run ./cmd/release image -binary "$built/exclave" -name lab.local/exclave:dev -output "$built/image.tar"

say 'Starting three whole clusters: hq, east and west.'
trap 'rm -rf "$built"; "$lab" down' EXIT
KUBECTL_IMAGE=1 "$lab" up hq east west
"$lab" load "$built/image.tar"
mkdir "$LAB/.bin" "$LAB/fleet" && mv "$built/exclave" "$LAB/.bin/"

# Pods run here, so the agent is one too.
cp -r clusters "$LAB/fleet/" && cd "$LAB/fleet"
sed -i '/starts the agent itself/d; s/runIn: External/runIn: Home/' clusters/fleet.yaml
sed s/east/west/g clusters/east.yaml >clusters/west.yaml
git init -q -b main && git config user.name Lab && git config user.email lab@example.com
git add clusters && git -c commit.gpgSign=false commit -qm 'Declare the fleet'
url=$("$lab" serve "$LAB/fleet")

cat >"$LAB/shell" <<END
#!/usr/bin/env bash
cd '$LAB/fleet' && export LAB='$LAB' PATH='$LAB/.bin':"\$PATH" REPO='$url'
exec '$lab' run "\${@:-bash}"
END
chmod +x "$LAB/shell"
show() { echo "    \$ $*" && "$LAB/shell" "$@" 2>&1 | sed 's/^/    /'; }
await() { "$LAB/shell" timeout 120 bash -c "until $1 >/dev/null 2>&1; do sleep 1; done" || die "timed out: $1"; }

say 'Installing Exclave into hq, which then reconciles all three.'
show exclave install "$url" --into hq --interval 5s
await 'kubectl --context hq wait --for condition=Ready node/exclave-east node/exclave-west'
show kubectl --context hq get nodes

say 'A pod made in hq runs in a host.'
await 'kubectl --context hq -n shop run till --image lab.local/busybox:1 --dry-run=server -o yaml | grep exclave.dev/virtual'
show kubectl --context hq -n shop run till --image lab.local/busybox:1
await 'kubectl --context hq -n shop wait --for condition=Ready pod/till'
show kubectl --context hq -n shop get pods -o wide

trap 'rm -rf "$built"' EXIT
cat <<END

The lab stays up. It has its own network, so work from a shell inside it:

    sudo $LAB/shell
    exclave status \$REPO
    kubectl --context hq -n shop exec -it till -- sh
    \$EDITOR clusters/east.yaml && git commit -am 'Try a change'    # the reconcilers follow this repository

End it with: sudo LAB=$LAB $lab down
END
