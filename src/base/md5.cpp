#include "base/md5.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace unspool {
namespace {

static_assert(std::endian::native == std::endian::little, "words are read as they lie");

using State = std::array<uint32_t, 4>;

constexpr size_t block_size = 64;
constexpr uint32_t sines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391};
constexpr int rotations[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};

void absorb(State& state, const uint8_t* block) {
  auto [a, b, c, d] = state;
  for (size_t step = 0; step < std::size(sines); ++step) {
    const size_t round = step / 16;
    const uint32_t mixed[] = {d ^ (b & (c ^ d)), c ^ (d & (b ^ c)), b ^ c ^ d, c ^ (b | ~d)};
    const size_t words[] = {step, 5 * step + 1, 3 * step + 5, 7 * step};
    const uint32_t sum =
        a + mixed[round] + sines[step] + load<uint32_t>(block + words[round] % 16 * 4);
    a = d;
    d = c;
    c = b;
    b += std::rotl(sum, rotations[round][step % 4]);
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d};
}

}  // namespace

Md5 md5_of(Bytes bytes) {
  const uint64_t bit_count = uint64_t{bytes.size()} * 8;
  State state{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
  for (; bytes.size() >= block_size; bytes = bytes.subspan(block_size)) absorb(state, bytes.data());

  uint8_t tail[2 * block_size]{};
  *std::ranges::copy(bytes, tail).out = 0x80;
  const size_t size = bytes.size() < block_size - sizeof bit_count ? block_size : sizeof tail;
  std::memcpy(tail + size - sizeof bit_count, &bit_count, sizeof bit_count);
  for (size_t offset = 0; offset < size; offset += block_size) absorb(state, tail + offset);
  return std::bit_cast<Md5>(state);
}

}  // namespace unspool
