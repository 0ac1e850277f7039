// Tensors in managed arrays, as a .NET program has them, and in the protocol's files.
using System.IO.MemoryMappedFiles;
using System.Runtime.InteropServices;
using System.Text.Json;
using Microsoft.Win32.SafeHandles;

namespace Runoff.Worker;

sealed record HostTensor(string Name, string Dtype, long[] Shape, Array Values)
{
    private static readonly Dictionary<string, (Type Type, int Bytes)> Elements = new()
    {
        ["bool"] = (typeof(bool), 1), ["float16"] = (typeof(Half), 2),
        ["float32"] = (typeof(float), 4), ["float64"] = (typeof(double), 8),
        ["int8"] = (typeof(sbyte), 1), ["uint8"] = (typeof(byte), 1),
        ["int16"] = (typeof(short), 2), ["uint16"] = (typeof(ushort), 2),
        ["int32"] = (typeof(int), 4), ["uint32"] = (typeof(uint), 4),
        ["int64"] = (typeof(long), 8), ["uint64"] = (typeof(ulong), 8),
    };

    public Span<byte> Bytes => MemoryMarshal.CreateSpan(
        ref MemoryMarshal.GetArrayDataReference(Values), checked(Values.Length * Elements[Dtype].Bytes));

    public static Type ElementOf(string dtype) => Elements.TryGetValue(dtype, out var element)
        ? element.Type
        : throw new WorkerException($".NET has no arrays of {dtype}; give the model float32 inputs and outputs");
}

// Arrays that are reused from call to call, as an application's would be.
sealed class Buffers
{
    private readonly Dictionary<string, Array> _held = [];

    public HostTensor Get(string name, string dtype, long[] shape)
    {
        var element = HostTensor.ElementOf(dtype);
        var count = shape.Aggregate(1L, (product, size) => checked(product * size));
        if (!_held.TryGetValue(name, out var values) || values.Length != count || values.GetType().GetElementType() != element)
        {
            _held[name] = values = Array.CreateInstance(element, count);
        }
        return new(name, dtype, shape, values);
    }
}

// Opens each file once, and keeps it open.
sealed unsafe class TensorFiles
{
    private const int Alignment = 64;
    private readonly Dictionary<string, MemoryMappedViewAccessor> _inputs = [];
    private readonly Dictionary<string, SafeFileHandle> _outputs = [];

    public HostTensor Read(JsonElement place, Buffers buffers)
    {
        var tensor = buffers.Get(place.Text("name"), place.Text("dtype"), place.Numbers("shape"));
        if (tensor.Bytes.Length > 0)
        {
            var view = Mapping(place.Text("file"));
            var offset = place.Number("offset");
            if (offset < 0 || offset > view.Capacity - tensor.Bytes.Length)
            {
                throw new WorkerException($"input \"{tensor.Name}\" reaches past the end of {place.Text("file")}");
            }
            var start = (byte*)view.SafeMemoryMappedViewHandle.DangerousGetHandle() + offset;
            new ReadOnlySpan<byte>(start, tensor.Bytes.Length).CopyTo(tensor.Bytes);
        }
        return tensor;
    }

    public List<Reply> Write(string path, HostTensor[] tensors)
    {
        if (!_outputs.TryGetValue(path, out var file))
        {
            _outputs[path] = file = File.OpenHandle(path, FileMode.OpenOrCreate, FileAccess.ReadWrite, FileShare.ReadWrite | FileShare.Delete);
        }
        var places = new List<Reply>();
        long offset = 0;
        foreach (var tensor in tensors)
        {
            RandomAccess.Write(file, tensor.Bytes, offset);
            places.Add(new() { ["name"] = tensor.Name, ["dtype"] = tensor.Dtype, ["shape"] = tensor.Shape, ["offset"] = offset });
            offset += (tensor.Bytes.Length + Alignment - 1L) / Alignment * Alignment;
        }
        // An empty tensor at the end must still lie inside the file.
        if (RandomAccess.GetLength(file) < offset)
        {
            RandomAccess.SetLength(file, offset);
        }
        return places;
    }

    public void Release(string path)
    {
        if (_inputs.Remove(path, out var view))
        {
            view.Dispose();
        }
    }

    private MemoryMappedViewAccessor Mapping(string path)
    {
        if (!_inputs.TryGetValue(path, out var view))
        {
            var stream = new FileStream(path, FileMode.Open, FileAccess.Read, FileShare.ReadWrite | FileShare.Delete);
            using var file = MemoryMappedFile.CreateFromFile(stream, null, 0, MemoryMappedFileAccess.Read, HandleInheritability.None, false);
            _inputs[path] = view = file.CreateViewAccessor(0, 0, MemoryMappedFileAccess.Read);
        }
        return view;
    }
}
