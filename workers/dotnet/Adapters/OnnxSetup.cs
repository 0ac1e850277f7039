// What ML.NET and the C# API share: ONNX Runtime, set up as in runoff's own adapter.
using System.Runtime.InteropServices;
using System.Text.Json;
using Microsoft.ML.OnnxRuntime;
using Microsoft.ML.OnnxRuntime.Tensors;

namespace Runoff.Worker;

sealed class OnnxSetup(LoadRequest request)
{
    public static readonly Dictionary<string, TensorElementType> Types = new()
    {
        ["bool"] = TensorElementType.Bool, ["float16"] = TensorElementType.Float16,
        ["float32"] = TensorElementType.Float, ["float64"] = TensorElementType.Double,
        ["int8"] = TensorElementType.Int8, ["uint8"] = TensorElementType.UInt8,
        ["int16"] = TensorElementType.Int16, ["uint16"] = TensorElementType.UInt16,
        ["int32"] = TensorElementType.Int32, ["uint32"] = TensorElementType.UInt32,
        ["int64"] = TensorElementType.Int64, ["uint64"] = TensorElementType.UInt64,
    };

    private bool OnGpu => request.Device != "cpu";
    private bool AllowsTf32 => request.Precision is "tf32" or "default";

    public static string Version()
    {
        OrtEnv.Instance().DisableTelemetryEvents();
        return OrtEnv.Instance().GetVersionString();
    }

    public Reply InEffect()
    {
        var settings = new Reply { ["onnxruntime"] = Version(), ["provider"] = OnGpu ? "CUDAExecutionProvider" : "CPUExecutionProvider" };
        if (OnGpu)
        {
            settings["copies"] = "its managed arrays to the GPU and back";
        }
        return new() { ["device"] = request.Device, ["precision"] = OnGpu && AllowsTf32 ? "tf32" : "", ["settings"] = settings };
    }

    public SessionOptions NewOptions()
    {
        var options = new SessionOptions
        {
            IntraOpNumThreads = request.Threads,
            InterOpNumThreads = 1,
            GraphOptimizationLevel = request.Optimize ? GraphOptimizationLevel.ORT_ENABLE_ALL : GraphOptimizationLevel.ORT_DISABLE_ALL,
        };
        foreach (var (key, value) in request.Options)
        {
            options.AddSessionConfigEntry(
                key.Contains('.') ? key : throw new WorkerException($"opt.{key} is unknown; give a session configuration key such as session.intra_op.allow_spinning"),
                value);
        }
        foreach (var input in request.FixedShapes ? request.Inputs : [])
        {
            foreach (var (name, size) in input.DimensionNames.Zip(input.Shape!).Where(pair => pair.First != ""))
            {
                options.AddFreeDimensionOverrideByName(name, size);
            }
        }
        if (OnGpu)
        {
            AppendCuda(options);
        }
        return options;
    }

    // From the profile of a session of its own.
    public Dictionary<string, Dictionary<string, int>> Placement(HostTensor[] inputs, string folder)
    {
        using var options = NewOptions();
        options.ProfileOutputPathPrefix = Path.Combine(folder, $"profile-{Environment.ProcessId}");
        options.EnableProfiling = true;
        using var session = new InferenceSession(request.Model, options);
        using var pinned = new PinnedInputs(inputs);
        using var run = new RunOptions();
        session.Run(run, pinned.Names, pinned.Values, session.OutputNames).Dispose();
        using var profile = JsonDocument.Parse(File.ReadAllBytes(session.EndProfiling()));
        return profile.RootElement.EnumerateArray()
            .Where(item => item.Text("cat") == "Node" && item.Text("name").EndsWith("_kernel_time"))
            .Select(item => item.GetProperty("args"))
            .GroupBy(node => node.Text("provider") == "CPUExecutionProvider" ? "cpu" : request.Device)
            .ToDictionary(
                device => device.Key,
                device => device.GroupBy(node => node.Text("op_name")).ToDictionary(type => type.Key, type => type.Count()));
    }

    private void AppendCuda(SessionOptions options)
    {
        try
        {
            using var cuda = new OrtCUDAProviderOptions();
            cuda.UpdateOptions(new()
            {
                ["device_id"] = request.Device.Split(':').ElementAtOrDefault(1) ?? "0",
                ["use_tf32"] = AllowsTf32 ? "1" : "0",
            });
            options.AppendExecutionProvider_CUDA(cuda);
        }
        catch (OnnxRuntimeException error)
        {
            throw new UnavailableException($"its CUDA provider does not start: {error.Message}");
        }
    }
}

// ONNX Runtime reads the arrays where they lie.
sealed class PinnedInputs : IDisposable
{
    private readonly GCHandle[] _pins;

    public PinnedInputs(HostTensor[] inputs)
    {
        _pins = [.. inputs.Select(input => GCHandle.Alloc(input.Values, GCHandleType.Pinned))];
        Names = [.. inputs.Select(input => input.Name)];
        Values = [.. inputs.Zip(_pins, (input, pin) => OrtValue.CreateTensorValueWithData(
            OrtMemoryInfo.DefaultInstance, OnnxSetup.Types[input.Dtype], input.Shape, pin.AddrOfPinnedObject(), input.Bytes.Length))];
    }

    public string[] Names { get; }
    public OrtValue[] Values { get; }

    public void Dispose()
    {
        Array.ForEach(Values, value => value.Dispose());
        Array.ForEach(_pins, pin => pin.Free());
    }
}
