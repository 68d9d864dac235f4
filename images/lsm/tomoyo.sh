# shellcheck shell=sh
# TOMOYO checks nothing until the program that TOMOYO_trigger names has been started.
for section in profile exception_policy domain_policy; do
    awk -v header="[$section]" '/^\[/ { in_section = $0 == header; next } in_section && NF && !/^#/' policy \
        >"/sys/kernel/security/tomoyo/$section"
done
mkdir -p /tomoyo
cp "$(readlink -f /bin/true)" /tomoyo/true
/tomoyo/true
