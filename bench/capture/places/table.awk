# Makes a table of rows of name, frames, and our time and libunwind's for each of three APIs.
NR == 1 {
  printf "| where the stack is (ns per trace) | frames | unw_backtrace | libunwind | ratio "
  print "| unw_step | libunwind | ratio | backtrace | libunwind | ratio |"
  print "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
}

{
  printf "| %s | %s |", $1, $2
  for (ours = 3; ours <= 7; ours += 2) {
    if ($ours == "") printf " | | |"
    else if ($(ours + 1) == "") printf " %.0f | | |", $ours
    else printf " %.0f | %.0f | %s |", $ours, $(ours + 1), times($(ours + 1) / $ours)
  }
  print ""
}

END { if (NR > 0) print "" }
