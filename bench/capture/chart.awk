# Draws a bar for each row of name, unit, our time and libunwind's.
{
  name[NR] = $1
  ratio[NR] = $4 / $3
  if (ratio[NR] > longest) longest = ratio[NR]
}

END {
  left = 360; span = 420; top = 44; pitch = 22
  bottom = top + NR * pitch
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"840\" height=\"%d\"", bottom + 28
  print " font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">"
  print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
  print "<text x=\"12\" y=\"24\" font-weight=\"bold\">Capture speed as a multiple of libunwind's</text>"
  for (row = 1; row <= NR; row++) {
    y = top + (row - 1) * pitch
    width = span * ratio[row] / longest
    printf "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", left - 8, y + 13, name[row]
    printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"16\" fill=\"#4682b4\"/>\n", left, y, width
    printf "<text x=\"%.1f\" y=\"%d\">%s</text>\n", left + width + 6, y + 13,
      times(ratio[row])
  }
  parity = left + span / longest
  printf "<path d=\"M%.1f %d V%d\" stroke=\"#222\" stroke-dasharray=\"3 3\"/>\n", parity, top - 6, bottom
  printf "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">libunwind</text>\n</svg>\n", parity, bottom + 16
}
