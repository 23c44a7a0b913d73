# Picks the chart's bars from the rows that table.awk takes: the main places through unw_backtrace,
# and then the lowest ratio of any place and API.
BEGIN {
  OFS = "\t"
  api[3] = "unw_backtrace"; api[5] = "unw_step"; api[7] = "backtrace"
  count = split("an alternate stack, over a thread;one fiber;one fiber, varied;" \
    "512 fibers in turn;10,000 fibers in turn;one Boost.Context fiber;a plugin without a build ID;" \
    "32 plugins in one stack;realigned frames;JIT code, _U_dyn_register", names, ";")
  while (count > 0) is_main[names[count--]] = 1
}

$1 in is_main { print $1, "ns per trace", $3, $4 }

{
  for (ours = 3; ours <= 7; ours += 2) {
    if ($(ours + 1) == "" || (worst != "" && $(ours + 1) / $ours >= lowest)) continue
    lowest = $(ours + 1) / $ours
    worst = "worst: " $1 " (" api[ours] ")" OFS "ns per trace" OFS $ours OFS $(ours + 1)
  }
}

END { print worst }
