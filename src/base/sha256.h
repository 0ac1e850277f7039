// SHA-256 (FIPS 180-4), to identify models and cache entries without linking a TLS library.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace runoff {

class Sha256 {
 public:
  Sha256();
  void update(std::string_view data);
  // Lower-case hex. Ends the object's use.
  std::string finish();

 private:
  void compress(const char* block);

  std::array<uint32_t, 8> state_;
  std::string pending_;
  uint64_t length_ = 0;
};

std::string sha256(std::string_view data);

}  // namespace runoff
