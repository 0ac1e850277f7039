// What a session takes and reports.
using System.Buffers;
using System.Runtime.CompilerServices;

namespace Runoff;

public enum Status { Ok, BadInput, Unsupported, Unavailable, OutOfMemory, Failed }

/// <summary>The numbers are ONNX's.</summary>
public enum ElementType
{
    Unknown = 0, Float32 = 1, UInt8 = 2, Int8 = 3, UInt16 = 4, Int16 = 5, Int32 = 6, Int64 = 7,
    Bool = 9, Float16 = 10, Float64 = 11, UInt32 = 12, UInt64 = 13, BFloat16 = 16,
}

/// <summary>Its message names the cause and the cure.</summary>
public sealed class RunoffException(Status status, string message) : Exception(message)
{
    public Status Status { get; } = status;
}

/// <summary>An input or output. An open size is -1, and the shape is null if the rank is open.</summary>
public sealed record Value(string Name, ElementType Type, long[]? Shape);

public sealed record SessionOptions
{
    /// <summary>As <c>-r</c> takes it. Empty is a result's winner, or else <c>native</c>.</summary>
    public string Runtime { get; init; } = "";
    /// <summary>Settings for Predict, as the text of a <c>--processing</c> file.</summary>
    public string Processing { get; init; } = "";
    /// <summary>Refuses a result from another CPU or runtime version.</summary>
    public bool Strict { get; init; }
    /// <summary>Lets a result name a program, Python code or a library to run.</summary>
    public bool Trust { get; init; }
}

/// <summary>One of several inputs. It points at the caller's values.</summary>
public sealed class Input
{
    private Input(string name, ElementType type, long[] shape, nuint bytes, Func<MemoryHandle> pin) =>
        (Name, Type, Shape, Bytes, Pin) = (Native.Terminated(name), type, shape, bytes, pin);

    internal byte[] Name { get; }
    internal ElementType Type { get; }
    internal long[] Shape { get; }
    internal nuint Bytes { get; }
    internal Func<MemoryHandle> Pin { get; }

    public static Input Of<T>(string name, ReadOnlyMemory<T> values, params long[] shape) where T : unmanaged =>
        new(name, Element<T>.Type, shape, Element<T>.Bytes(values.Length), values.Pin);

    public static Input Of<T>(string name, T[] values, params long[] shape) where T : unmanaged =>
        Of(name, new ReadOnlyMemory<T>(values), shape);
}

internal static class Element<T> where T : unmanaged
{
    public static readonly ElementType Type = default(T) switch
    {
        float => ElementType.Float32,
        double => ElementType.Float64,
        Half => ElementType.Float16,
        bool => ElementType.Bool,
        sbyte => ElementType.Int8,
        byte => ElementType.UInt8,
        short => ElementType.Int16,
        ushort => ElementType.UInt16,
        int => ElementType.Int32,
        uint => ElementType.UInt32,
        long => ElementType.Int64,
        ulong => ElementType.UInt64,
        _ => ElementType.Unknown,
    };

    public static nuint Bytes(int count) => (nuint)count * (nuint)Unsafe.SizeOf<T>();
}
