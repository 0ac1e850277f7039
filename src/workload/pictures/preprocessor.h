// From a batch of decoded pictures to the model's inputs.
#pragma once

#include "workload/pictures/image_input.h"
#include "workload/pictures/resize.h"

namespace runoff {

class Preprocessor {
 public:
  // `deepest` is the most bytes that a picture's sample has.
  Preprocessor(ImageInput input, int deepest);

  const ImageInput& input() const { return input_; }
  // Of the tensor that holds these pictures: the largest that any needs.
  ImageSize sides(std::span<const ImageType> pictures) const;
  // One picture for each row of the batch.
  Prepared prepare(std::span<const Image> pictures) const;

 private:
  PicturePlacement placement_of(const ImageType& picture) const;
  Tensor mask_of(std::span<const PicturePlacement> placements, ImageSize sides) const;

  ImageInput input_;
  // For each depth, the element that each channel's every value becomes. After those, its padding.
  std::vector<Tensor> tables_;
};

}  // namespace runoff
