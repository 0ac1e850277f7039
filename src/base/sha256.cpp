#include "base/sha256.h"

#include <bit>
#include <cmath>

#include "base/text.h"

namespace runoff {
namespace {

constexpr size_t block_size = 64;

// The standard's constants are the first 32 fraction bits of a root of each of the first primes.
template <size_t count>
std::array<uint32_t, count> root_fractions(double (*root)(double)) {
  std::array<uint32_t, count> words{};
  size_t found = 0;
  for (int candidate = 2; found < count; ++candidate) {
    int divisor = 2;
    while (candidate % divisor != 0) {
      ++divisor;
    }
    if (divisor == candidate) {
      words[found++] = static_cast<uint32_t>(std::fmod(root(candidate), 1.0) * 0x1p32);
    }
  }
  return words;
}

}  // namespace

Sha256::Sha256() : state_(root_fractions<8>([](double prime) { return std::sqrt(prime); })) {}

void Sha256::compress(const char* block) {
  static const auto constants = root_fractions<64>([](double prime) { return std::cbrt(prime); });
  using std::rotr;
  std::array<uint32_t, 64> words{};
  for (size_t at = 0; at < block_size; ++at) {
    words[at / 4] = words[at / 4] << 8U | static_cast<unsigned char>(block[at]);
  }
  for (size_t at = 16; at < words.size(); ++at) {
    const uint32_t early = words[at - 15];
    const uint32_t late = words[at - 2];
    words[at] = words[at - 16] + (rotr(early, 7) ^ rotr(early, 18) ^ (early >> 3U)) +
                words[at - 7] + (rotr(late, 17) ^ rotr(late, 19) ^ (late >> 10U));
  }
  auto [a, b, c, d, e, f, g, h] = state_;
#pragma GCC unroll 64
  for (size_t at = 0; at < 64; ++at) {
    const uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) +
                           constants[at] + words[at];
    const uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & (b | c)) | (b & c));
    h = g;
    g = f;
    f = e;
    e = d + first;
    d = c;
    c = b;
    b = a;
    a = first + second;
  }
  const std::array<uint32_t, 8> mixed{a, b, c, d, e, f, g, h};
  for (size_t at = 0; at < state_.size(); ++at) {
    state_[at] += mixed[at];
  }
}

void Sha256::update(std::string_view data) {
  length_ += data.size();
  pending_ += data;
  size_t used = 0;
  for (; used + block_size <= pending_.size(); used += block_size) {
    compress(&pending_[used]);
  }
  pending_.erase(0, used);
}

std::string Sha256::finish() {
  const uint64_t bits = length_ * 8;
  std::string padding = "\x80";
  padding.append((2 * block_size - 9 - pending_.size()) % block_size, '\0');
  for (int shift = 56; shift >= 0; shift -= 8) {
    padding += static_cast<char>(bits >> shift);
  }
  update(padding);
  std::string hex;
  for (const uint32_t word : state_) {
    hex += text("{:08x}", word);
  }
  return hex;
}

std::string sha256(std::string_view data) {
  Sha256 hash;
  hash.update(data);
  return hash.finish();
}

}  // namespace runoff
