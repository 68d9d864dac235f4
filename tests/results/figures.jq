# Selects the part of a JSON report that no later version may change. NAME.json beside each results
# directory is this filter's output on the report of the version that wrote the directory.
{accel, baseline, rule, noise_floor,
 comparisons: [.comparisons[] | {baseline, variant, workload, metric, better, baseline_value, value,
     change, low, high, rounds, verdict, between_boots, within_boot, paired, control, hosts}],
 values: [.values[] | {variant, workload, metric, value, boots}]}
