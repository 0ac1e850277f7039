#include "formats/npy.h"

#include "base/testing.h"
#include "formats/encode.h"

namespace runoff::encode {
namespace {

Values array_values(const std::string& content) {
  return values_of(parse_npy(as_bytes(content)));
}

const std::string six = npy("'<i2'", "False", "(2, 3)", bytes_of<int16_t>({0, 1, 2, 3, 4, 5}));

testing::AssertionResult refused(const std::string& content, std::string_view words) {
  return fails_with(words, [&] {
    if (content.starts_with("PK")) {
      parse_npz(as_bytes(content));
    } else {
      parse_npy(as_bytes(content));
    }
  });
}

TEST(Npy, ReadsEveryVersionByteOrderAndAxisOrder) {
  for (const uint64_t version : {1, 2, 3}) {
    EXPECT_EQ(array_values(npy("'<f8'", "False", "()", bytes_of<double>({2.5}), version)),
              Values{2.5});
  }
  EXPECT_EQ(array_values(npy("'>u2'", "False", "(2L,)", "\x01\x02\x03\x04")), (Values{258, 772}));
  EXPECT_EQ(array_values(npy("'|u1'", "True", "(2, 3)", "\x01\x04\x02\x05\x03\x06")),
            (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(array_values(npy("'>f4'", "True", "(3, 0)", "")), Values{});
}

TEST(Npy, RefusesWhatIsNotAPlainArray) {
  EXPECT_TRUE(refused(npy("'|O'", "False", "(1,)", "12345678"), "pickled"));
  EXPECT_TRUE(refused(npy("[('a', '<i4')]", "False", "(1,)", "1234"), "structured"));
  EXPECT_TRUE(refused(npy("'<U1'", "False", "(1,)", "1234"), "<U1"));
  EXPECT_TRUE(refused("1,2,3\n", "not a NumPy array"));
}

TEST(Npy, RefusesADamagedHeader) {
  EXPECT_TRUE(refused(npy("'|u1'", "maybe", "(1,)", "1"), "damaged"));
  EXPECT_TRUE(refused(npy("'|u1'", "False", "(1,,)", "1"), "damaged"));
  EXPECT_TRUE(refused(npy("'|u1'", "False", "(1,)", "1", 4), "damaged"));
  EXPECT_TRUE(refused(npy("'|u1'", "False", "(-1,)", "1"), "negative"));
  EXPECT_TRUE(refused(npy("'|u1'", "False", "(4294967296, 4294967296)", ""), "2^40"));
}

TEST(Npy, AFileCutAtAnyByteIsRefused) {
  for (const std::string& whole : {six, zip("a.npy", six, {.method = 8, .zip64 = true})}) {
    for (size_t size = 6; size < whole.size() - 2; ++size) {
      ASSERT_TRUE(refused(whole.substr(0, size), "again")) << size;
    }
  }
}

TEST(Npz, ReadsStoredAndDeflatedEntriesWithOrWithoutZip64) {
  for (const uint64_t method : {0, 8}) {
    for (const bool zip64 : {false, true}) {
      const std::string archive = zip("gpu_0/x:0.npy", six, {method, zip64});
      const TensorSet arrays = parse_npz(as_bytes(archive));
      ASSERT_EQ(arrays.size(), 1);
      EXPECT_EQ(arrays[0].name, "gpu_0/x:0");
      EXPECT_TRUE(identical(arrays[0].tensor, counting(DType::int16, {2, 3})));
    }
  }
}

TEST(Npz, NoChangedByteChangesAValueUnnoticed) {
  const std::string whole = zip("a.npy", six, {.method = 8});
  size_t noticed = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 4;
    try {
      for (const NamedTensor& array : parse_npz(as_bytes(changed))) {
        ASSERT_TRUE(identical(array.tensor, counting(DType::int16, {2, 3}))) << at;
      }
    } catch (const InputError&) {
      ++noticed;
    }
  }
  EXPECT_GT(noticed, six.size());
}

TEST(Npz, RefusesArchivesThatWouldCostTooMuch) {
  EXPECT_TRUE(refused(zip("a.npy", six, {8, true, 1, uint64_t{9} << 30U}), "8 GiB"));
  EXPECT_TRUE(refused(zip("a.npy", six, {8, true, 1, uint64_t{7} << 30U}), "damaged"));
  EXPECT_TRUE(refused(zip("a.npy", six, {.listings = 100}), "damaged"));
  EXPECT_TRUE(refused(zip("a.npy", six, {.zip64 = true, .listings = 70000}), "limit is 65535"));
}

TEST(Npz, NamesWhatItCannotRead) {
  EXPECT_TRUE(refused(zip("data.pkl", six, {}), "\"data.pkl\""));
  EXPECT_TRUE(refused(zip("a.npy", six, {.method = 12}), "method 12"));
  EXPECT_TRUE(refused(zip("a.npy", "text", {}), "array \"a\""));
}

TEST(Npz, WhatIsWrittenIsReadBack) {
  const os::TemporaryFolder folder;
  Random random(1);
  TensorSet written;
  for (size_t index = 0; index < 200; ++index) {
    written.push_back(
        {text("µ/{}", index), random_tensor(plain_dtypes[index % plain_dtypes.size()], random)});
  }
  write_npz(folder.path() / "all", written);
  const TensorSet read = read_arrays(folder.path() / "all");
  ASSERT_EQ(read.size(), written.size());
  for (const auto& [name, array] : written) {
    const Tensor expected = array.dtype() == DType::bfloat16 ? array.cast(DType::float32) : array;
    ASSERT_TRUE(identical(*find_tensor(read, name), expected)) << name;
  }
  write_npy(folder.path() / "one", written[0].tensor);
  EXPECT_TRUE(identical(read_arrays(folder.path() / "one").at(0).tensor, written[0].tensor));
  write_npz(folder.path() / "none", {});
  EXPECT_TRUE(read_arrays(folder.path() / "none").empty());
}

}  // namespace
}  // namespace runoff::encode
