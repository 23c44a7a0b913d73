# Merges the rows that have the same name. For each API it keeps the pair of times, from one
# process, whose ratio is the median.
BEGIN { OFS = "\t" }

!($1 in passes) { names[++count] = $1; frames[$1] = $2 }

{
  pass = ++passes[$1]
  for (ours = 3; ours <= 7; ours += 2) {
    pair[$1, ours, pass] = $ours OFS $(ours + 1)
    score[$1, ours, pass] = $(ours + 1) == "" ? $ours + 0 : $ours / $(ours + 1)
  }
}

function median_pair(name, column,    candidate, other, below, above) {
  for (candidate = 1; candidate <= passes[name]; candidate++) {
    below = above = 0
    for (other = 1; other <= passes[name]; other++) {
      below += score[name, column, other] < score[name, column, candidate]
      above += score[name, column, other] > score[name, column, candidate]
    }
    if (2 * below <= passes[name] && 2 * above <= passes[name]) return pair[name, column, candidate]
  }
}

END {
  for (row = 1; row <= count; row++) {
    name = names[row]
    print name, frames[name], median_pair(name, 3), median_pair(name, 5), median_pair(name, 7)
  }
}
