#include <algorithm>
#include <bit>

#include "base/sha256.h"
#include "base/strided.h"
#include "base/testing.h"

namespace runoff {
namespace {

TEST(DType, NamesRoundTripAndOnlyPlainTypesHaveOne) {
  for (const DType dtype : plain_dtypes) {
    EXPECT_EQ(dtype_from_name(dtype_name(dtype)), dtype);
    EXPECT_EQ(dtype_size(dtype), visit_dtype(dtype, [](auto zero) { return sizeof zero; }));
  }
  EXPECT_FALSE(dtype_from_name("string"));
  EXPECT_EQ(dtype_name(static_cast<DType>(-7)), "type -7");
  EXPECT_EQ(dtype_size(static_cast<DType>(99)), 0);
}

TEST(DType, HalfFloatsHaveTheirStandardValues) {
  EXPECT_EQ(to_float(Float16{0x3C00}), 1.0F);
  EXPECT_EQ(to_float(Float16{0xFBFF}), -65504.0F);
  EXPECT_EQ(to_float(Float16{0x0001}), 0x1p-24F);
  EXPECT_EQ(to_float(BFloat16{0xC020}), -2.5F);
  EXPECT_EQ(to_float16(65519.0F).bits, 0x7BFF);
  EXPECT_EQ(to_float16(65520.0F).bits, 0x7C00);
  EXPECT_TRUE(std::isnan(to_float(to_float16(NAN))));
  EXPECT_TRUE(std::isnan(to_float(to_bfloat16(std::bit_cast<float>(0x7FFFFFFFU)))));
}

// Checks each finite value, and both sides of the midpoint to the next.
template <class Half>
void expect_nearest_even(uint16_t largest) {
  for (uint16_t bits = 0; bits < largest; ++bits) {
    const float low = to_float(Half{bits});
    const float high = to_float(Half{static_cast<uint16_t>(bits + 1)});
    const float middle = low + (high - low) / 2;
    ASSERT_EQ(convert<Half>(-low).bits, bits | 0x8000);
    ASSERT_EQ(convert<Half>(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(convert<Half>(middle).bits, bits + bits % 2);
    ASSERT_EQ(convert<Half>(std::nextafter(middle, high)).bits, bits + 1);
  }
}

TEST(DType, EveryHalfFloatRoundsToNearestWithTiesToEven) {
  expect_nearest_even<Float16>(0x7BFF);
  expect_nearest_even<BFloat16>(0x7F7F);
}

TEST(DType, FloatsSaturateIntoIntegers) {
  EXPECT_EQ(convert<int64_t>(1e30), INT64_MAX);
  EXPECT_EQ(convert<int32_t>(-1e30F), INT32_MIN);
  EXPECT_EQ(convert<uint8_t>(-3.0), 0);
  EXPECT_EQ(convert<int32_t>(NAN), 0);
  EXPECT_EQ(convert<int32_t>(-2.9), -2);
  EXPECT_EQ(convert<int32_t>(Bool{200}), 1);
}

TEST(Shape, CountsScalarsAndEmptyTensors) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({3, 0, 2}), 0);
  EXPECT_EQ(strides_of({2, 3, 4}), (Shape{12, 4, 1}));
  EXPECT_EQ(shape_text({}), "scalar");
}

TEST(Shape, RefusesWhatCouldOverflow) {
  EXPECT_EQ(element_count({1 << 20, 1 << 20}), max_elements);
  EXPECT_TRUE(fails_with("2^40", [] { element_count({1 << 20, 1 << 20, 2}); }));
  EXPECT_TRUE(fails_with("2^40", [] { element_count({0, INT64_MAX, INT64_MAX}); }));
  EXPECT_TRUE(fails_with("negative", [] { element_count({-1}); }));
  EXPECT_TRUE(fails_with("limit is 32", [] { element_count(Shape(33, 1)); }));
  EXPECT_TRUE(fails_with("64 GiB", [] { Tensor(DType::float32, {max_elements}); }));
}

TEST(Tensor, SmallNumbersSurviveEveryPairOfTypes) {
  for (const DType from : plain_dtypes) {
    for (const DType to : plain_dtypes) {
      const double third = from == DType::boolean || to == DType::boolean ? 1 : 2;
      EXPECT_EQ(values_of(counting(from, {3}).cast(to)), (Values{0, 1, third}));
    }
  }
}

TEST(Tensor, ViewsAlignedBytesAndCopiesOthers) {
  const Tensor source = counting(DType::uint8, {16});
  const TensorType type{DType::int32, {2}};
  EXPECT_EQ(Tensor::from_bytes(type, source.bytes().first(8), nullptr).data(), source.data());
  const Tensor copied = Tensor::from_bytes(type, source.bytes().subspan(1, 8), nullptr);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(copied.data()) % tensor_alignment, 0);
  EXPECT_EQ(copied.at<int32_t>(0), 0x04030201);
  EXPECT_TRUE(fails_with("needs 8 bytes", [&] { Tensor::from_bytes(type, source.bytes(), {}); }));
}

TEST(Tensor, RowsKeepTheirWholeAlive) {
  const Tensor rows = counting(DType::int16, {4, 2}).rows(1, 2);
  EXPECT_EQ(rows.shape(), (Shape{2, 2}));
  EXPECT_EQ(values_of(rows.reshaped({4})), (Values{2, 3, 4, 5}));
  EXPECT_TRUE(fails_with("cannot reshape", [&] { rows.reshaped({3}); }));
}

TEST(StridedWalk, ReachesTheOffsetsThatIndexArithmeticGives) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const Shape shape = random_shape(random);
    const Shape dense = strides_of(shape);
    Shape strides = dense;
    for (int64_t& stride : strides) {
      stride = random.between(0, 1) == 0 ? stride : random.between(-3, 3);
    }
    int64_t visited = 0;
    StridedWalk<2>(shape, {dense, strides}).each([&](int64_t index, const auto& offsets) {
      int64_t expected = 0;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        expected += index / dense[axis] % shape[axis] * strides[axis];
      }
      ASSERT_EQ(index, visited++);
      ASSERT_EQ(offsets, (std::array{index, expected}));
    });
    ASSERT_EQ(visited, element_count(shape));
  }
}

TEST(Sha256, GivesTheDigestsOfTheStandard) {
  EXPECT_EQ(sha256(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(sha256(std::string(1'000'000, 'a')),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST(Sha256, DoesNotDependOnHowTheDataIsCut) {
  Random random(2);
  for (std::string data; data.size() < 200; data += static_cast<char>(random.between(0, 255))) {
    const auto cut = static_cast<size_t>(random.between(0, std::ssize(data)));
    Sha256 hash;
    hash.update(data.substr(0, cut));
    hash.update(data.substr(cut));
    ASSERT_EQ(hash.finish(), sha256(data));
  }
}

TEST(Random, StaysInRangeWithTheRightMoments) {
  Random random(3);
  constexpr int draws = 20000;
  std::array<int, 3> seen{};
  double sum = 0;
  double squares = 0;
  for (int draw = 0; draw < draws; ++draw) {
    ++seen.at(random.between(-1, 1) + 1);
    const double value = random.normal();
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(std::ranges::min(seen), draws / 3.0, 250);
  EXPECT_NEAR(sum / draws, 0, 0.03);
  EXPECT_NEAR(squares / draws, 1, 0.04);
}

TEST(Random, ShufflesIntoEveryOrderAlike) {
  Random random(4);
  std::map<std::vector<int>, int> orders;
  for (int draw = 0; draw < 6000; ++draw) {
    std::vector<int> items{0, 1, 2};
    random.shuffle(items);
    ++orders[items];
  }
  EXPECT_EQ(orders.size(), 6);
  for (const auto& [order, count] : orders) {
    EXPECT_NEAR(count, 1000, 110);
  }
}

TEST(Text, ParsesOnlyWholeIntegers) {
  EXPECT_EQ(parse_integer("-12"), -12);
  for (const char* bad : {"", " 1", "1x", "1.0", "9223372036854775808"}) {
    EXPECT_FALSE(parse_integer(bad)) << bad;
  }
}

TEST(Text, PrintableKeepsCharactersAndDropsControlsAndBrokenUtf8) {
  EXPECT_EQ(printable("µ€😀\n"), "µ€😀\n");
  EXPECT_EQ(printable("\x1B[2J\r\xC2\x9B"), "?[2J???");
  for (const std::string broken :
       {"\xE2\x82", "\xE0\x80\x9B", "\xED\xA0\x80", "\xF0\x80\x80\x80", "\xF4\x90\x80\x80"}) {
    EXPECT_EQ(printable(broken), std::string(broken.size(), '?'));
  }
}

TEST(Text, OneLineIsShortAndPrintableForAnyBytes) {
  EXPECT_EQ(one_line(" a\n\t µµµ ", 4), "a µµ...");
  Random random(5);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::string raw(as_text(random_tensor(DType::uint8, random).bytes()));
    const std::string line = one_line(raw, 10);
    ASSERT_LE(display_width(line), 13);
    ASSERT_EQ(printable(line), line);
    ASSERT_FALSE(contains(line, "\n"));
    ASSERT_EQ(join(split(raw, 'a'), "a"), raw);
  }
}

TEST(Text, FiguresKeepThreeDigitsAcrossUnits) {
  EXPECT_EQ(format_duration_ms(21.44), "21.4 ms");
  EXPECT_EQ(format_duration_ms(9.996), "10.0 ms");
  EXPECT_EQ(format_duration_ms(999.6), "1.00 s");
  EXPECT_EQ(format_duration_ms(0.005), "5.00 µs");
  EXPECT_EQ(format_duration_ms(0.0002), "200 ns");
  EXPECT_EQ(format_bytes(999.6e6), "1.00 GB");
  EXPECT_EQ(format_bytes(12), "12 B");
  EXPECT_EQ(list_in_words({"a", "b", "c"}), "a, b and c");
}

}  // namespace
}  // namespace runoff
