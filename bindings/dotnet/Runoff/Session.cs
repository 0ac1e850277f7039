using System.Buffers;
using System.Globalization;
using System.Runtime.InteropServices;
using System.Text;

namespace Runoff;

/// <summary>A model on one runtime, or a result on its winner. Many threads may run it at once.</summary>
public sealed unsafe class Session : IDisposable
{
    private readonly SessionHandle _handle;

    public Session(string path, SessionOptions? options = null)
    {
        options ??= new SessionOptions();
        fixed (byte* runtime = Native.Terminated(options.Runtime), processing = Native.Terminated(options.Processing))
        {
            var plain = new NativeOptions
            {
                Size = (nuint)sizeof(NativeOptions),
                Runtime = runtime,
                Processing = processing,
                Flags = (options.Strict ? Native.Strict : 0) | (options.Trust ? Native.Trust : 0),
            };
            Native.Check(Native.runoff_open(Native.Terminated(path), &plain, out _handle));
        }
        Runtime = Native.Text(Native.runoff_runtime(_handle));
        RuntimeVersion = Native.Text(Native.runoff_runtime_version(_handle));
        Warnings = List(index => Native.runoff_warning(_handle, index), Native.Text);
        Inputs = List(index => (IntPtr)Native.runoff_input(_handle, index), Describe);
        Outputs = List(index => (IntPtr)Native.runoff_output(_handle, index), Describe);
    }

    public string Runtime { get; }
    public string RuntimeVersion { get; }
    public IReadOnlyList<string> Warnings { get; }
    public IReadOnlyList<Value> Inputs { get; }
    public IReadOnlyList<Value> Outputs { get; }

    /// <summary>For a model of one input, which is read where it lies.</summary>
    public Outputs Run<T>(ReadOnlySpan<T> values, ReadOnlySpan<long> shape) where T : unmanaged =>
        Call(values, shape, predicts: false);

    public Outputs Run(params Input[] inputs)
    {
        var pins = new List<MemoryHandle>(3 * inputs.Length);
        void* Hold(MemoryHandle pin)
        {
            pins.Add(pin);
            return pin.Pointer;
        }
        try
        {
            var tensors = new NativeTensor[inputs.Length];
            for (var index = 0; index < inputs.Length; ++index)
            {
                var input = inputs[index];
                tensors[index] = new NativeTensor
                {
                    Name = (IntPtr)Hold(input.Name.AsMemory().Pin()),
                    Type = input.Type,
                    Rank = input.Shape.Length,
                    Shape = (long*)Hold(input.Shape.AsMemory().Pin()),
                    Data = Hold(input.Pin()),
                    Bytes = input.Bytes,
                };
            }
            fixed (NativeTensor* first = tensors)
            {
                Native.Check(Native.runoff_run(_handle, first, (nuint)tensors.Length, out var outputs));
                return new Outputs(outputs);
            }
        }
        finally
        {
            pins.ForEach(pin => pin.Dispose());
        }
    }

    /// <summary>With the task's processing, for the content of a picture's file.</summary>
    public Outputs Predict(ReadOnlySpan<byte> file) => Call(file, [file.Length], predicts: true);

    /// <summary>The same for pixels in RGB or grey, row by row.</summary>
    public Outputs Predict(ReadOnlySpan<byte> pixels, int height, int width, int channels = 3) =>
        Call(pixels, [height, width, channels], predicts: true);

    /// <summary>The same for a text.</summary>
    public Outputs Predict(string text) => Predict(Encoding.UTF8.GetBytes(text));

    /// <summary>For a model that was trained on a table: raw values by their columns' names.</summary>
    public Outputs PredictRow(IReadOnlyDictionary<string, object?> row)
    {
        var pairs = row
            .SelectMany(cell => new[] { cell.Key, Convert.ToString(cell.Value, CultureInfo.InvariantCulture) ?? "" })
            .Select(Marshal.StringToCoTaskMemUTF8)
            .ToArray();
        try
        {
            Native.Check(Native.runoff_predict_row(_handle, pairs, (nuint)(pairs.Length / 2), out var outputs));
            return new Outputs(outputs);
        }
        finally
        {
            Array.ForEach(pairs, Marshal.FreeCoTaskMem);
        }
    }

    /// <summary>Calls that are under way end first.</summary>
    public void Dispose() => _handle.Dispose();

    private static Value Describe(IntPtr tensor) => ((NativeTensor*)tensor)->Describe();

    private static List<T> List<T>(Func<nuint, IntPtr> at, Func<IntPtr, T> read)
    {
        var items = new List<T>();
        while (at((nuint)items.Count) is var item && item != IntPtr.Zero)
        {
            items.Add(read(item));
        }
        return items;
    }

    private Outputs Call<T>(ReadOnlySpan<T> values, ReadOnlySpan<long> shape, bool predicts) where T : unmanaged
    {
        fixed (T* data = values)
        fixed (long* sizes = shape)
        {
            var tensor = new NativeTensor
            {
                Type = Element<T>.Type,
                Rank = shape.Length,
                Shape = sizes,
                Data = data,
                Bytes = Element<T>.Bytes(values.Length),
            };
            OutputsHandle outputs;
            Native.Check(predicts ? Native.runoff_predict(_handle, &tensor, out outputs)
                                  : Native.runoff_run(_handle, &tensor, 1, out outputs));
            return new Outputs(outputs);
        }
    }
}
