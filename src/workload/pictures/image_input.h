// Which of a model's inputs takes pictures, in what form, and by what steps.
#pragma once

#include "graph/graph.h"
#include "workload/processing.h"

namespace runoff {

struct ImageInput {
  std::string name;
  DType dtype = DType::float32;
  int64_t batch = 1;
  int channels = 3;
  bool has_batch_axis = true;
  bool has_channel_axis = true;
  // What place() takes.
  ImageSize size;
  // As they apply to this input: the layout is settled, and `mean` and `deviation` have a value for
  // each channel.
  ImageSteps steps;
  // DETR's, which is 1 where a picture is and 0 where it is padded to the batch's size.
  std::optional<ValueInfo> mask;
  // Boxes are then shares of the picture without that padding.
  bool answers_within_mask = false;

  Shape shape(ImageSize sides) const;
  Shape mask_shape(ImageSize sides) const;
};

// An empty `name` leaves the choice to the inputs' shapes. What is assumed goes into `notes`.
ImageInput choose_image_input(const std::vector<ValueInfo>& inputs, const std::string& name,
                              const Processing& processing, std::vector<std::string>& notes);

}  // namespace runoff
