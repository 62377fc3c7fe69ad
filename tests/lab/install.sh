#!/bin/sh
# Usage: install.sh DIR [claude|codex|gemini|opencode|opencode2|omp|copilot|qwen|pi|mcp-inspector ...]
# Installs the pinned harnesses and MCP Inspector (all by default) from npm, with their commands in DIR/bin.
set -eu
[ $# -ge 1 ] || { echo "usage: install.sh DIR [HARNESS...]" >&2; exit 2; }
mkdir -p "$1/bin"
cd "$1"
shift
[ $# -ge 1 ] || set -- claude codex gemini opencode opencode2 omp copilot qwen pi mcp-inspector

# Install scripts stay off, so nothing runs outside isolate.sh; we link the binaries they would have.
link() { ln -sf "../$2" "bin/$1" && [ -x "bin/$1" ] || { echo "install.sh: missing $2" >&2; exit 1; }; }

for name; do
  case $name in
    claude) pins=@anthropic-ai/claude-code@2.1.358 ;;
    codex) pins=@openai/codex@0.177.3 ;;
    gemini) pins=@google/gemini-cli@0.72.0 ;;
    opencode) pins=opencode-ai@1.19.5 ;;
    opencode2) pins=@opencode/cli@2.2.5 ;;
    omp) pins="@oh-my-pi/pi-coding-agent@18.1.21 bun@1.5.0" ;;
    copilot) pins=@github/copilot@1.0.102 ;;
    qwen) pins=@qwen-code/qwen-code@0.24.4 ;;
    pi) pins=@earendil-works/pi-coding-agent@1.11.0 ;;
    mcp-inspector) pins=@modelcontextprotocol/inspector@0.15.0 ;; # it runs on Node 20
    *) echo "install.sh: unknown harness: $name" >&2; exit 2 ;;
  esac
  [ -x "bin/$name" ] && [ "$(cat "$name/pins" 2>/dev/null)" = "$pins" ] && continue
  npm install --prefix "$name" --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error $pins
  modules=$name/node_modules
  case $name in
    claude) link claude "$modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" ;;
    opencode) link opencode "$modules/opencode-linux-$(node -p process.arch)/bin/opencode" ;;
    copilot) link copilot "$modules/@github/copilot-linux-$(node -p process.arch)/copilot" ;;
    opencode2) # Its command is `opencode` too, so that link has a folder of its own.
      link opencode2 "$modules/@opencode/cli-linux-$(node -p process.arch)/bin/opencode"
      mkdir -p opencode2/bin && ln -sf ../../bin/opencode2 opencode2/bin/opencode ;;
    omp) link bun "$modules/@oven/bun-linux-$(uname -m | sed s/x86_64/x64/)/bin/bun"; link omp "$modules/.bin/omp" ;;
    pi) # It needs a newer Node.js than the others.
      [ -x pi/node/bin/node ] || micromamba create --quiet --yes --prefix "$PWD/pi/node" \
        --override-channels --channel conda-forge nodejs=24
      printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$PWD/pi/node/bin/node" "$PWD/$modules/.bin/pi" >bin/pi
      chmod +x bin/pi ;;
    *) link "$name" "$modules/.bin/$name" ;;
  esac
  echo "$pins" > "$name/pins"
done
