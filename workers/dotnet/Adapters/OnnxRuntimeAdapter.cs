// `onnxruntime-csharp`: ONNX Runtime through its OrtValue API.
using Microsoft.ML.OnnxRuntime;

namespace Runoff.Worker;

static class Adapter
{
    public const string Name = "onnxruntime-csharp";
    public static readonly string[] OptionalOperations = ["placement"];

    public static string Start(string[] arguments) => OnnxSetup.Version();

    public static IModel Load(LoadRequest request) => new OnnxRuntimeModel(request);
}

sealed class OnnxRuntimeModel : IModel
{
    private readonly OnnxSetup _setup;
    private readonly InferenceSession _session;
    private readonly string[] _outputNames;

    public OnnxRuntimeModel(LoadRequest request)
    {
        _setup = new(request);
        using var options = _setup.NewOptions();
        _session = new(request.Model, options);
        _outputNames = [.. request.Outputs.Select(output => output.Name)];
    }

    public Reply InEffect => _setup.InEffect();

    public ICaller NewCaller() => new Caller(_session, _outputNames);

    public Dictionary<string, Dictionary<string, int>> Placement(HostTensor[] inputs, string folder) => _setup.Placement(inputs, folder);

    private sealed class Caller(InferenceSession session, string[] outputNames) : ICaller
    {
        private readonly RunOptions _options = new();
        private IDisposableReadOnlyCollection<OrtValue>? _outputs;

        public ICall Bind(HostTensor[] inputs) => new Call(this, new(inputs));

        // The outputs go back to the session's arena first, so each call reuses the same memory.
        private void Run(PinnedInputs inputs)
        {
            _outputs?.Dispose();
            _outputs = null;
            _outputs = session.Run(_options, inputs.Names, inputs.Values, outputNames);
        }

        private HostTensor[] Copy(Buffers buffers) => [.. outputNames.Zip(_outputs!, (name, value) =>
        {
            var info = value.GetTensorTypeAndShape();
            var dtype = OnnxSetup.Types.FirstOrDefault(type => type.Value == info.ElementDataType).Key;
            var copy = buffers.Get(name, dtype ?? info.ElementDataType.ToString(), info.Shape);
            if (copy.Values.Length > 0)
            {
                value.GetTensorMutableRawData().CopyTo(copy.Bytes);
            }
            return copy;
        })];

        private sealed class Call(Caller caller, PinnedInputs inputs) : ICall
        {
            public void Run() => caller.Run(inputs);

            public HostTensor[] Outputs(Buffers buffers) => caller.Copy(buffers);

            public void Dispose() => inputs.Dispose();
        }
    }
}
