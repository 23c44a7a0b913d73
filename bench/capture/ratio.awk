# A ratio as text. One under 1 has two significant digits and is never rounded up to parity.
function times(value) {
  if (value >= 1) return sprintf("%.1fx", value)
  return sprintf("%#.2gx", value > 0.99 ? 0.99 : value)
}
