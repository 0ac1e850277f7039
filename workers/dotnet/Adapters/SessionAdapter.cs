// `native,via=dotnet`: the engine through runoff's own C# binding.
using System.Runtime.InteropServices;

namespace Runoff.Worker;

static class Adapter
{
    public const string Name = "native";
    public static readonly string[] OptionalOperations = [];

    // The argument is the library's path. Its version comes with the reply to `load`.
    public static string Start(string[] arguments)
    {
        var library = NativeLibrary.Load(arguments[0]);
        NativeLibrary.SetDllImportResolver(typeof(Session).Assembly, (name, _, _) => name == "runoff" ? library : IntPtr.Zero);
        return "";
    }

    public static IModel Load(LoadRequest request) => new SessionModel(request);
}

sealed class SessionModel(LoadRequest request) : IModel
{
    private readonly Session _session = new(request.Model, new()
    {
        Runtime = $"native,threads={request.Threads}" + string.Concat(request.Options.Select(option => $",opt.{option.Key}={option.Value}")),
    });

    public Reply InEffect => new() { ["device"] = "cpu", ["version"] = _session.RuntimeVersion, ["settings"] = new Reply() };

    // One session serves every thread.
    public ICaller NewCaller() => new Caller(_session, request.Outputs);

    private sealed class Caller(Session session, Signature[] wanted) : ICaller
    {
        private Outputs? _outputs;

        public ICall Bind(HostTensor[] inputs) => new Call(this, [.. inputs.Select(InputOf)]);

        private static Input InputOf(HostTensor tensor) => tensor.Dtype switch
        {
            "bool" => InputOf<bool>(tensor), "float16" => InputOf<Half>(tensor),
            "float32" => InputOf<float>(tensor), "float64" => InputOf<double>(tensor),
            "int8" => InputOf<sbyte>(tensor), "uint8" => InputOf<byte>(tensor),
            "int16" => InputOf<short>(tensor), "uint16" => InputOf<ushort>(tensor),
            "int32" => InputOf<int>(tensor), "uint32" => InputOf<uint>(tensor),
            "int64" => InputOf<long>(tensor), _ => InputOf<ulong>(tensor),
        };

        private static Input InputOf<T>(HostTensor tensor) where T : unmanaged => Input.Of(tensor.Name, (T[])tensor.Values, tensor.Shape);

        private void Run(Input[] inputs)
        {
            _outputs?.Dispose();
            _outputs = session.Run(inputs);
        }

        private HostTensor[] Copy(Buffers buffers)
        {
            var indices = Enumerable.Range(0, _outputs!.Count).ToDictionary(index => _outputs.Describe(index).Name);
            return [.. wanted.Select(output =>
            {
                var value = _outputs.Describe(indices[output.Name]);
                var copy = buffers.Get(value.Name, value.Type.ToString().ToLowerInvariant(), value.Shape!);
                _outputs.Bytes(indices[output.Name]).CopyTo(copy.Bytes);
                return copy;
            })];
        }

        private sealed class Call(Caller caller, Input[] inputs) : ICall
        {
            public void Run() => caller.Run(inputs);

            public HostTensor[] Outputs(Buffers buffers) => caller.Copy(buffers);

            public void Dispose() { }
        }
    }
}
