#include "race/export.h"

#include <algorithm>

#include "formats/onnx.h"
#include "formats/onnx_edit.h"
#include "race/field.h"
#include "runtimes/catalog.h"

namespace runoff {
namespace {

void copy_atomically(const Path& source, const Path& target) {
  os::AtomicFile file(target);
  file.append_file(source);
  file.commit();
}

}  // namespace

std::string objection_to_export(const Result& checked) {
  if (!checked.workload.export_error.empty()) {
    return "the export failed";
  }
  if (checked.partial) {
    return "the check was interrupted";
  }
  const auto any_with = [&](Status status) {
    return std::ranges::any_of(checked.contestants, [&](const Contestant& row) {
      return find_runtime(row.runtime).form == Form::onnx && row.model.empty() &&
             !row.is_reference && row.status == status;
    });
  };
  // One runtime that agrees shows that the file is right, and that any other is at fault itself.
  if (any_with(Status::ok)) {
    return "";
  }
  if (any_with(Status::mismatch)) {
    return "its outputs differ from the reference's";
  }
  return any_with(Status::inconclusive) ? "" : "it could not be checked";
}

Metadata processing_to_export(const RaceOptions& options) {
  SourceRequest request = source_request(options.subject);
  request.env = build_environment(parse_runtime_specs(options.runtimes));
  // The check has filled the caches, and has told the user what there is to tell.
  Progress silent;
  return metadata_with_settings(read_model(resolve_source(request, silent)), request.settings);
}

std::vector<Path> copy_model(const Path& source, const Metadata& metadata, const Path& target) {
  std::vector<std::pair<Path, Path>> copies;
  for (const auto& [location, path] : read_onnx(source).data_files) {
    const Path copy = target.parent_path() / location;
    if (!os::is_file(copy)) {
      copies.emplace_back(path, copy);
    } else if (os::file_sha256(copy) != os::file_sha256(path)) {
      throw InputError("{} holds other weights; move it, or choose another folder for -o",
                       copy.string());
    }
  }
  std::vector<Path> written;
  for (const auto& [from, to] : copies) {
    std::filesystem::create_directories(os::absolute_path(to).parent_path());
    copy_atomically(from, to);
    written.push_back(to);
  }
  // The model comes last, so that it never stands without its weights.
  std::filesystem::create_directories(os::absolute_path(target).parent_path());
  copy_with_metadata(source, metadata, target);
  written.push_back(target);
  return written;
}

}  // namespace runoff
