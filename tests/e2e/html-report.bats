#!/usr/bin/env bats
# The HTML report, in a real browser.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

# inspect_page [CHROMIUM-OPTION]...: renders page.html, and prints properties of the DOM as JSON.
# The page's Content-Security-Policy forbids scripts, so a copy without it is rendered.
inspect_page() {
    local sandbox=()
    [[ $EUID != 0 ]] || sandbox=(--no-sandbox)
    sed 's/<meta http-equiv="Content-Security-Policy"[^>]*>//' page.html >probe.html
    cat >>probe.html <<'EOF'
<script>
const count = selector => document.querySelectorAll(selector).length;
const drawn = [...document.querySelectorAll("#changes .dot")].filter(dot => dot.getBoundingClientRect().width);
document.body.textContent = "FOUND" + JSON.stringify({
    dots: drawn.length, plots: count("figure svg"), external_references: count("img, link, iframe, [src], [href]"),
    name: document.querySelector("#changes td").textContent.replace(/[<>]/g, "|"),
    overflows: document.documentElement.scrollWidth > innerWidth,
    background: getComputedStyle(document.body).backgroundColor,
}) + "FOUND";
</script>
EOF
    chromium --headless "${sandbox[@]}" --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir="$PWD/profile" \
        --window-size=1200,900 "$@" --dump-dom "file://$PWD/probe.html" 2>/dev/null 3>&- |
        sed -n 's/.*FOUND\({.*}\)FOUND.*/\1/p'
}

# assert_page_renders VARIANT-COUNT WORKLOAD-COUNT
assert_page_renders() {
    command -v chromium >/dev/null || skip "chromium is not installed"
    "$ROOT/tests/make-results" r "$1" "$2" 6 10 '<img src=x>'
    "$KDELTA" report r --format html >page.html
    { inspect_page && inspect_page --force-dark-mode --blink-settings=preferredColorScheme=0; } >found
    assert_json found "all(.dots == $((($1 - 1) * $2)) and .plots == $((2 * $2)) and .external_references == 0
        and .name == \"|img src=x|variant-1\" and (.overflows | not))
        and map(.background) == [\"rgb(255, 255, 255)\", \"rgb(20, 24, 29)\"]"
}

@test "a report of two variants renders in light and dark mode" {
    assert_page_renders 2 1
}

@test "a report of 8 variants and 40 workloads renders in light and dark mode" {
    assert_page_renders 8 40
}
