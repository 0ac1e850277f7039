#include "api/predictor.h"

#include "report/predictions.h"
#include "workload/pictures/preprocessor.h"
#include "workload/text/text_corpus.h"

namespace runoff::api {
namespace {

Image picture_in(const Tensor& item, int channels) {
  const Shape& shape = item.shape();
  if (shape.size() == 1) {
    return decode_image(item.bytes(), channels);
  }
  if (shape.size() != 3 || shape[2] != channels || item.size() == 0 ||
      std::max(shape[0], shape[1]) > max_image_side || shape[0] * shape[1] > max_image_pixels) {
    throw InputError("pixels must be [height, width, {}], and at most {} in all, not {}", channels,
                     max_image_pixels, shape_text(shape));
  }
  // Nothing writes to a picture that is prepared.
  return {{shape[1], shape[0], channels},
          {std::shared_ptr<void>(), const_cast<std::byte*>(item.data())}};
}

}  // namespace

const Predictor::Preparer& Predictor::preparer() {
  const std::scoped_lock lock(mutex_);
  if (preparer_) {
    return preparer_;
  }
  if (processing_.task == Task::none) {
    throw InputError(
        "the model names no task; open it with the processing `task = \"classify\"`, or detect, "
        "segment or embed");
  }
  if (!processing_.text.tokenizer.empty()) {
    return preparer_ = [encode = text_encoder(inputs_, processing_.text)](const Tensor& item) {
      return Prepared{encode(std::string(as_text(item.bytes())))};
    };
  }
  std::vector<std::string> assumptions;
  const ImageInput input = choose_image_input(inputs_, "", processing_, assumptions);
  processing_.image = input.steps;
  constexpr int deepest_bytes = 2;
  return preparer_ = [preprocessor = Preprocessor(input, deepest_bytes)](const Tensor& item) {
    const ImageInput& taken = preprocessor.input();
    return preprocessor.prepare(std::vector(taken.batch, picture_in(item, taken.channels)));
  };
}

Answer Predictor::predict(const Deployment& deployment, const Tensor& item) {
  if (item.dtype() != DType::uint8) {
    throw InputError("an item to predict holds bytes (uint8), not {}", dtype_name(item.dtype()));
  }
  const Prepared prepared = preparer()(item);
  Answer answer = deployment.run(prepared.inputs);
  const std::vector<Prediction> predictions = postprocess(processing_, prepared, answer.outputs);
  if (predictions.empty()) {
    throw InputError("the model gives no prediction for the item; is its task {}?",
                     task_name(processing_.task));
  }
  answer.prediction = prediction_json(processing_, {"item"}, predictions[0]);
  if (const Mask& mask = predictions[0].mask; processing_.task == Task::segment) {
    answer.outputs.push_back(
        {"runoff.mask", Tensor::of(DType::uint16, {mask.height, mask.width}, mask.classes)});
  }
  return answer;
}

Answer Predictor::predict_row(const Deployment& deployment, const RawRow& row) const {
  if (!rows_) {
    throw InputError("the model names no columns, since runoff did not train it on a table");
  }
  const Prepared prepared{{{inputs_.at(0).name, rows_->encode(row.names, row.cells)}}};
  Answer answer = deployment.run(prepared.inputs);
  answer.prediction = row_prediction_json(processing_, prepared, answer.outputs);
  return answer;
}

}  // namespace runoff::api
