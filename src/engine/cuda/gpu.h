// The Device behind open_gpu, as the files of this folder see it.
#pragma once

#include <mutex>

#include "engine/cuda/cuda.h"
#include "engine/cuda/queue.h"
#include "engine/plan.h"

namespace runoff::engine::cuda {

class Libraries;

class Gpu : public Device {
 public:
  explicit Gpu(Settings settings);

  Plan plan(Program program, const Target& target) override;
  std::shared_ptr<std::byte> allocate(size_t bytes) override;
  std::unique_ptr<Replay> replay(const Plan& plan, std::shared_ptr<std::byte> arena,
                                 ThreadPool& pool) override;
  std::unique_ptr<gradients::Classroom> classroom(const Lesson& lesson,
                                                  const std::vector<gradients::Variable>& variables,
                                                  const Options& options) override;
  std::vector<std::string> warnings() const override;

  const Settings& settings() const { return settings_; }
  const std::shared_ptr<const Context>& context() const { return context_; }
  // Loaded when they are first asked for.
  const Libraries& libraries();
  void warn(const std::string& sentence);

  // For uploads and trials. Whoever uses it holds the lock.
  Queue& trials() const { return queue_; }
  std::unique_lock<std::recursive_mutex> lock() const { return std::unique_lock(mutex_); }

  // A copy on the device, which is there when this returns.
  std::shared_ptr<std::byte> upload(Bytes content);
  // The same, shared by all who hold that of these very elements.
  std::shared_ptr<std::byte> constant(const Tensor& elements);

 private:
  Settings settings_;
  std::shared_ptr<const Context> context_;
  mutable std::recursive_mutex mutex_;
  mutable Queue queue_;
  std::map<std::pair<const std::byte*, size_t>, std::weak_ptr<std::byte>> constants_;
  std::shared_ptr<const Libraries> libraries_;
  std::vector<std::string> warnings_;
};

}  // namespace runoff::engine::cuda
