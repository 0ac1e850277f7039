#include "formats/kserve.h"

#include <gmock/gmock.h>

#include "base/testing.h"

namespace runoff::kserve {
namespace {

// JSON has one spelling for every NaN.
Tensor without_nans(Tensor tensor) {
  visit_dtype(tensor.dtype(), [&]<class Element>(Element) {
    for (int64_t index = 0; index < tensor.size(); ++index) {
      if (std::isnan(tensor.at<double>(index))) {
        tensor.data<Element>()[index] = convert<Element>(-0.0);
      }
    }
  });
  return tensor;
}

Tensor decoded_input(const std::string& datatype, const std::string& shape,
                     const std::string& data) {
  const std::string body =
      text(R"({{"inputs":[{{"name":"x","datatype":"{}","shape":{},"data" : {}}}]}})", datatype,
           shape, data);
  return decode_request({body}).inputs.at(0).tensor;
}

TEST(Kserve, RandomTensorsComeBackBitForBit) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    TensorSet tensors;
    std::vector<Output> outputs;
    for (const DType dtype : plain_dtypes) {
      tensors.push_back(
          {text("\"data\":[{}\\", tensors.size()), without_nans(random_tensor(dtype, random))});
      outputs.push_back({tensors.back(), random.between(0, 1) == 1});
    }
    const Body request = encode_request(tensors, round % 2 == 0);
    const Body response = encode_response("m", "id", outputs);
    for (const TensorSet& back : {decode_request({request.bytes, request.json_bytes}).inputs,
                                  decode_response({response.bytes, response.json_bytes})}) {
      ASSERT_EQ(back.size(), tensors.size());
      for (size_t index = 0; index < back.size(); ++index) {
        EXPECT_EQ(back[index].name, tensors[index].name);
        EXPECT_TRUE(identical(back[index].tensor, tensors[index].tensor));
      }
    }
  }
}

TEST(Kserve, ReadsNumbersAsOtherLanguagesWriteThem) {
  EXPECT_EQ(values_of(decoded_input("INT32", "[2,2]", "[ [1.0, 2e2],\n[-0, 4] ]")),
            Values({1, 200, 0, 4}));
  EXPECT_EQ(values_of(decoded_input("FP32", "[3]", "[1e-60,-Infinity,1E1]")),
            Values({0, -INFINITY, 10}));
  EXPECT_EQ(values_of(decoded_input("BOOL", "[3]", "[true,0,1]")), Values({1, 0, 1}));
  EXPECT_EQ(decoded_input("INT64", "[]", "[9007199254740993]").at<int64_t>(0), 9007199254740993);
}

TEST(Kserve, RefusesAValueThatItWouldHaveToChange) {
  for (const auto& wrong :
       std::vector<std::pair<std::string, std::string>>{{"UINT8", "[256]"},
                                                        {"UINT64", "[-1]"},
                                                        {"INT64", "[9223372036854775808]"},
                                                        {"INT32", "[0.5]"},
                                                        {"FP32", "[1e39]"},
                                                        {"FP16", "[70000]"},
                                                        {"FP32", "[null]"},
                                                        {"FP32", "[\"1\"]"},
                                                        {"BOOL", "[2]"}}) {
    EXPECT_TRUE(fails_with("is not " + wrong.first, [&] {
      decoded_input(wrong.first, "[1]", wrong.second);
    })) << wrong.second;
  }
  for (const char* data : {"[1,,2]", "[1 2]", "[1,2,]", "[,1,2]", "[[1][2]]"}) {
    EXPECT_TRUE(fails_with("not a JSON list", [&] { decoded_input("FP32", "[2]", data); })) << data;
  }
}

TEST(Kserve, RawBytesMustAddUp) {
  const Body body = encode_request({{"x", counting(DType::float32, {3})}}, true);
  const auto decode = [&](const std::string& bytes) { decode_request({bytes, body.json_bytes}); };
  EXPECT_TRUE(fails_with("1 byte more", [&] { decode(body.bytes + "x"); }));
  EXPECT_TRUE(fails_with("only 11 bytes left",
                         [&] { decode(body.bytes.substr(0, body.bytes.size() - 1)); }));
  EXPECT_TRUE(fails_with("must give the length", [] { view_body("{}", "0"); }));
}

TEST(Kserve, AResponseMayHoldNullsAndText) {
  const TensorSet outputs = decode_response(
      {R"({"id":null,"outputs":[{"name":"label","datatype":"BYTES","shape":[1],"data":["a]"]},
           {"name":"y","datatype":"FP32","shape":[1],"parameters":null,"data":[null]}]})"});
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_TRUE(std::isnan(outputs[0].tensor.at<double>(0)));
}

}  // namespace
}  // namespace runoff::kserve
