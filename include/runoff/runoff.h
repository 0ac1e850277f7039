/* runoff's C interface: open a model or the result of a race and run it, or train one.
 *
 * Every function may be called from any thread, and many may run one session at once. None throws
 * or aborts. Text is UTF-8. Later releases only add functions, constants and fields at the end of
 * runoff_options and runoff_training.
 */
#ifndef RUNOFF_RUNOFF_H
#define RUNOFF_RUNOFF_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define RUNOFF_API __attribute__((visibility("default")))
#else
#define RUNOFF_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t runoff_status;
enum {
  RUNOFF_OK = 0,
  /* A file, an option or a tensor is wrong. */
  RUNOFF_BAD_INPUT = 1,
  /* The model is valid, but the runtime does not implement all of it. */
  RUNOFF_UNSUPPORTED = 2,
  /* The runtime or device is not on this machine. */
  RUNOFF_UNAVAILABLE = 3,
  RUNOFF_OUT_OF_MEMORY = 4,
  RUNOFF_FAILED = 5,
  /* The caller asked training to stop. */
  RUNOFF_STOPPED = 6
};

/* The numbers are ONNX's. */
typedef int32_t runoff_dtype;
enum {
  RUNOFF_FLOAT32 = 1,
  RUNOFF_UINT8 = 2,
  RUNOFF_INT8 = 3,
  RUNOFF_UINT16 = 4,
  RUNOFF_INT16 = 5,
  RUNOFF_INT32 = 6,
  RUNOFF_INT64 = 7,
  RUNOFF_BOOL = 9,
  RUNOFF_FLOAT16 = 10,
  RUNOFF_FLOAT64 = 11,
  RUNOFF_UINT32 = 12,
  RUNOFF_UINT64 = 13,
  RUNOFF_BFLOAT16 = 16
};

/* A dense array in row-major order. In a description of the model there is no data, and a size or a
 * rank that the model leaves open is -1. */
typedef struct runoff_tensor {
  /* For an input, NULL stands for the model's input at the same position. */
  const char* name;
  runoff_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  /* Aligned for its type. */
  const void* data;
  size_t bytes;
} runoff_tensor;

enum {
  /* Refuse a result from another CPU or runtime version, where the default is to warn. */
  RUNOFF_STRICT = 1,
  /* Let a result name a program, Python code or a library to run. */
  RUNOFF_TRUST = 2
};

/* Start from RUNOFF_DEFAULT_OPTIONS. */
typedef struct runoff_options {
  size_t size;
  /* As `-r` takes it, such as "openvino,threads=2". NULL is a result's winner, or else `native`. */
  const char* runtime;
  /* Settings for runoff_predict, as the text of a --processing file. */
  const char* processing;
  uint64_t flags;
} runoff_options;

#define RUNOFF_DEFAULT_OPTIONS \
  { sizeof(runoff_options), NULL, NULL, 0 }

/* A cell of a row, or an option. */
typedef struct runoff_pair {
  const char* name;
  const char* value;
} runoff_pair;

/* Start from RUNOFF_DEFAULT_TRAINING. */
typedef struct runoff_training {
  size_t size;
  /* A CSV table, a folder of class folders or an .npz. If NULL, `x` and `y` have a row for each
   * example. */
  const char* data;
  const runoff_tensor* x;
  const runoff_tensor* y;
  /* The .onnx file to write. */
  const char* output;
  /* Those of `runoff train`, without their dashes. A flag has the value "true". */
  const runoff_pair* options;
  size_t option_count;
  /* Optional. Called on the caller's thread, with the seconds left or -1. If it returns other than
   * 0, training stops and leaves a checkpoint. */
  int32_t (*progress)(void* context, const char* line, double left_s);
  void* context;
} runoff_training;

#define RUNOFF_DEFAULT_TRAINING \
  { sizeof(runoff_training), NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL }

typedef struct runoff_report runoff_report;
typedef struct runoff_session runoff_session;
typedef struct runoff_outputs runoff_outputs;

RUNOFF_API const char* runoff_version(void);
/* The cause and the cure of this thread's last failure. Valid until its next. */
RUNOFF_API const char* runoff_last_error(void);

/* `path` is a model, or a result that ends in .json. `options` may be NULL. */
RUNOFF_API runoff_status runoff_open(const char* path, const runoff_options* options,
                                     runoff_session** session);
/* No call on the session may be under way. Its outputs stay valid. NULL is ignored, and so is a
 * session of the process that this one was forked from, which cannot be run either. */
RUNOFF_API void runoff_close(runoff_session* session);

/* What these return is valid until the session is closed. Past the last index it is NULL. */
RUNOFF_API const char* runoff_runtime(const runoff_session* session);
RUNOFF_API const char* runoff_runtime_version(const runoff_session* session);
RUNOFF_API const char* runoff_warning(const runoff_session* session, size_t index);
RUNOFF_API const runoff_tensor* runoff_input(const runoff_session* session, size_t index);
RUNOFF_API const runoff_tensor* runoff_output(const runoff_session* session, size_t index);

/* Reads the inputs where they lie, and needs them only until it returns. The outputs lie in the
 * runtime's own memory, so free them soon: each set that is held keeps one caller's working memory.
 */
RUNOFF_API runoff_status runoff_run(runoff_session* session, const runoff_tensor* inputs,
                                    size_t count, runoff_outputs** outputs);
/* The same for a session on `native,device=cuda`, with the data of inputs and outputs in that GPU's
 * memory, in its primary context. Whatever writes the inputs must have finished. It returns once
 * the outputs are there. */
RUNOFF_API runoff_status runoff_run_on_device(runoff_session* session, const runoff_tensor* inputs,
                                              size_t count, runoff_outputs** outputs);
/* Runs one item, with the task's processing before and after. The item is RUNOFF_UINT8: of rank 1
 * for a picture's file or a text, or [height, width, channels] for pixels: RGB, or grey for a model
 * of one channel. */
RUNOFF_API runoff_status runoff_predict(runoff_session* session, const runoff_tensor* item,
                                        runoff_outputs** outputs);
/* For a model that runoff trained on a table: one raw row, by its columns' names, in any order and
 * case. Other cells are passed over, and "" is a missing value. */
RUNOFF_API runoff_status runoff_predict_row(runoff_session* session, const runoff_pair* cells,
                                            size_t count, runoff_outputs** outputs);

/* Valid until the outputs are freed. They are in the model's order, and NULL follows the last. */
RUNOFF_API const runoff_tensor* runoff_outputs_at(const runoff_outputs* outputs, size_t index);
/* One JSON object, as `runoff run --json` writes for each item. Empty after runoff_run. */
RUNOFF_API const char* runoff_outputs_prediction(const runoff_outputs* outputs);
/* NULL is ignored. */
RUNOFF_API void runoff_outputs_free(runoff_outputs* outputs);

/* As `runoff train` does, in this process. The library of the engine alone lacks these four. */
RUNOFF_API runoff_status runoff_train(const runoff_training* training, runoff_report** report);
/* Valid until the report is freed. */
RUNOFF_API const char* runoff_report_json(const runoff_report* report);
RUNOFF_API const char* runoff_report_html(const runoff_report* report);
RUNOFF_API void runoff_report_free(runoff_report* report);

#ifdef __cplusplus
}
#endif

#endif
