#include "sources/source.h"

#include <algorithm>

#include "sources/built_source.h"
#include "sources/gather.h"
#include "sources/hub.h"
#include "sources/origin.h"

namespace runoff {
namespace {

bool sets(const Settings& settings, const char* key) {
  return std::ranges::count(settings, key, &Setting::key) != 0;
}

BuildPlan plan_build(const SourceRequest& request, const HubProcessing& hub) {
  BuildPlan plan{.without_head = hub.without_head};
  if (!std::ranges::all_of(request.shapes,
                           [](const ShapeSpec& spec) { return spec.name == "batch"; })) {
    return plan;
  }
  const Processing steps = resolve_processing({.metadata = to_metadata(hub.own)}, request.settings);
  // A task's default size does not outrank the source's example.
  if (steps.image.size && (hub.own.settings.contains("size") || sets(request.settings, "size"))) {
    plan.picture_size = {steps.image.size->height, steps.image.size->width};
  }
  plan.varying_pictures = request.for_real_inputs && steps.image.resize == Resize::shortest;
  plan.varying_text = request.for_real_inputs && (hub.takes_text || !steps.text.tokenizer.empty());
  return plan;
}

// A warning that names an option is answered by it.
void drop_answered(std::vector<std::string>& warnings, const Settings& users) {
  for (const Setting& setting : users) {
    std::string option = "--" + setting.key;
    std::ranges::replace(option, '_', '-');
    std::erase_if(warnings, [&](const std::string& warning) { return contains(warning, option); });
  }
}

ModelFiles files_of(const Origin& origin, const SourceRequest& request, const HubProcessing& hub,
                    Progress& progress) {
  if (origin.kind == SourceKind::onnx) {
    if (!request.weights.empty() || request.opset) {
      throw InputError("{} applies to a PyTorch source, and {} is taken as ONNX; leave it out",
                       request.opset ? "--opset" : "--weights", request.name);
    }
    return {.onnx = gather_external_data(origin.name, progress)};
  }
  const BuildPlan plan = plan_build(request, hub);
  try {
    return resolve_built_source(origin, request, plan, progress);
  } catch (const InputError& error) {
    throw InputError("{}: {}", request.name, error.what());
  }
}

}  // namespace

Path ModelFiles::file_in(Form form) const {
  if (form == Form::onnx || form == Form::litert) {
    return form == Form::onnx ? onnx : litert;
  }
  return original && original->form == form ? original->file : Path();
}

std::optional<Original> find_as_it_is(const std::string& name, Form form) {
  if (form == Form::onnx || form == Form::torch) {
    return std::nullopt;
  }
  const Origin origin = identify_source(name);
  if (form_of(origin.kind) != form) {
    return std::nullopt;
  }
  return Original{.form = form, .file = origin.name, .sha256 = content_sha256(origin.name)};
}

ModelFiles resolve_source(const SourceRequest& request, Progress& progress) {
  HubModel model{identify_source(request.name)};
  if (model.origin.kind == SourceKind::hub) {
    const bool prefer_torch = !request.weights.empty() || request.opset.has_value();
    model = fetch_from_hub(model.origin.name, prefer_torch, progress);
  }
  ModelFiles files = files_of(model.origin, request, model.processing, progress);
  OwnProcessing& processing = model.processing.own;
  processing.add(files.processing);
  drop_unusable_settings(processing);
  if (!request.weights.empty() && processing.settings.contains("classes")) {
    processing.warnings.emplace_back(
        "The classes have the pretrained model's names; if your weights were trained on others, "
        "give --classes.");
  }
  drop_answered(processing.warnings, request.settings);
  files.processing = std::move(processing);
  return files;
}

}  // namespace runoff
