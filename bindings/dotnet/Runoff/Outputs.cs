namespace Runoff;

/// <summary>The outputs of one call, in the runtime's own memory. Dispose of them soon.</summary>
public sealed unsafe class Outputs : IDisposable
{
    private readonly OutputsHandle _handle;

    internal Outputs(OutputsHandle handle) => _handle = handle;

    public int Count
    {
        get
        {
            var count = 0;
            while (Native.runoff_outputs_at(_handle, (nuint)count) != null)
            {
                ++count;
            }
            return count;
        }
    }

    /// <summary>One JSON object after Predict, and empty after Run.</summary>
    public string Prediction
    {
        get
        {
            var text = Native.Text(Native.runoff_outputs_prediction(_handle));
            GC.KeepAlive(this);
            return text;
        }
    }

    public Value Describe(int index = 0)
    {
        var value = At(index)->Describe();
        GC.KeepAlive(this);
        return value;
    }

    /// <summary>Valid until these outputs are disposed of, so hold them in a <c>using</c>.</summary>
    public ReadOnlySpan<T> Values<T>(int index = 0) where T : unmanaged
    {
        var tensor = At(index);
        if (tensor->Type != Element<T>.Type)
        {
            throw new RunoffException(Status.BadInput, $"output {index} holds {tensor->Type}, not {typeof(T).Name}");
        }
        return new ReadOnlySpan<T>(tensor->Data, checked((int)(tensor->Bytes / (nuint)sizeof(T))));
    }

    /// <summary>The same memory, whatever its type.</summary>
    public ReadOnlySpan<byte> Bytes(int index = 0) => new(At(index)->Data, checked((int)At(index)->Bytes));

    public void Dispose() => _handle.Dispose();

    private NativeTensor* At(int index)
    {
        var tensor = Native.runoff_outputs_at(_handle, (nuint)index);
        return tensor != null ? tensor : throw new ArgumentOutOfRangeException(nameof(index));
    }
}
