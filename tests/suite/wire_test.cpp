#include "suite/wire.h"

#include <gtest/gtest.h>

#include "base/random.h"

namespace runoff::suite {
namespace {

TEST(Wire, AnyBytesCrossOnOneLine) {
  constexpr std::string_view alphabet{"\n\\n=\r\0\xFF", 7};
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string data(random.between(0, 12), ' ');
    for (char& byte : data) {
      byte = alphabet[random.between(0, std::ssize(alphabet) - 1)];
    }
    const std::string line = data_line(data);
    ASSERT_EQ(line.find('\n'), std::string::npos);
    ASSERT_EQ(data_of(line), data);
  }
}

TEST(Wire, AFileCannotLeadOutOfTheRacesFolder) {
  const std::string hash(64, 'a');
  const auto order_with = [&](const std::string& name, const std::string& sha256) {
    return read_order(order_json({{.record = {.key = hash}, .files = {{name, sha256}}}}));
  };
  EXPECT_EQ(order_with("a/b..c", hash).race.files.at(0).name, "a/b..c");
  for (const char* name : {"../x", "a/../../x", "/x", ""}) {
    EXPECT_THROW(order_with(name, hash), InputError) << name;
  }
  EXPECT_THROW(order_with("x", "../" + hash.substr(3)), InputError);
}

}  // namespace
}  // namespace runoff::suite
