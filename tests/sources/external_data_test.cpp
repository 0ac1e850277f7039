#include "sources/external_data.h"

#include <gmock/gmock.h>

#include <random>

namespace runoff {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string varint(size_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) {
    bytes += static_cast<char>(value | 0x80U);
  }
  return bytes + static_cast<char>(value);
}

// Wraps `content` in messages with these field numbers, the outermost first.
std::string inside(std::vector<size_t> fields, std::string content) {
  for (; !fields.empty(); fields.pop_back()) {
    content.insert(0, varint(fields.back() << 3U | 2U) + varint(content.size()));
  }
  return content;
}

std::string tensor_in(const std::string& location) {
  return inside({13}, inside({1}, "offset") + inside({2}, "64")) +
         inside({13}, inside({1}, "location") + inside({2}, location));
}

std::set<std::string> locations_in(const std::string& model) {
  const os::TemporaryFolder folder;
  os::WritableFile(folder.path() / "model").write_at(0, as_bytes(model));
  return external_data_locations(folder.path() / "model");
}

TEST(ExternalData, IsFoundInWeightsConstantsSubgraphsAndFunctions) {
  const std::string model =
      inside({7, 5}, tensor_in("a")) + inside({7, 5}, tensor_in("a")) +
      inside({7, 1, 5, 5}, tensor_in("b")) + inside({7, 1, 5, 6, 5}, tensor_in("c")) +
      inside({25, 7, 5, 5}, tensor_in("d")) + inside({7, 15, 1}, tensor_in("e"));
  EXPECT_THAT(locations_in(model), ElementsAre("a", "b", "c", "d", "e"));
}

TEST(ExternalData, IsNotReadOutOfATensorsValues) {
  EXPECT_THAT(locations_in(inside({7, 5, 9}, tensor_in("a"))), IsEmpty());
}

TEST(ExternalData, IsNotSoughtPastTheNestingLimit) {
  std::vector<size_t> fields = {7};
  for (int depth = 0; depth < 1000; ++depth) {
    fields.insert(fields.end(), {1, 5, 6});
  }
  fields.push_back(5);
  EXPECT_THAT(locations_in(inside(fields, tensor_in("a"))), IsEmpty());
}

TEST(ExternalData, DamageLosesOnlyWhatFollowsIt) {
  const std::string whole = inside({7, 5}, tensor_in("first"));
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::string rest = inside({7, 1, 5, 6, 5}, tensor_in("second"));
    rest[random() % rest.size()] = static_cast<char>(random());
    rest.resize(trial % 2 == 0 ? rest.size() : random() % rest.size());
    ASSERT_TRUE(locations_in(whole + rest).contains("first"));
  }
}

}  // namespace
}  // namespace runoff
