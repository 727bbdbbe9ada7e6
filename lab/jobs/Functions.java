import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.unsafe.Platform;

/** SQL functions for the lab's jobs that have to run inside the executor's JVM. Each returns true. */
public final class Functions {
  private static final int MIB = 1 << 20;

  /** remote_call(id, millis): waits, as a call to another service would. */
  public static final class RemoteCall implements UDF2<Long, Integer, Boolean> {
    @Override
    public Boolean call(Long id, Integer millis) throws InterruptedException {
      if (millis > 0) {
        Thread.sleep(millis);
      }
      return true;
    }
  }

  /** native_index(name, mib): opens an index outside the heap, once in each executor, as a native library would. */
  public static final class NativeIndex implements UDF2<Long, Integer, Boolean> {
    private static final ConcurrentHashMap<Long, Long> OPEN = new ConcurrentHashMap<>();

    @Override
    public Boolean call(Long name, Integer mib) {
      OPEN.computeIfAbsent(name, unused -> {
        long size = (long) mib * MIB;
        long address = Platform.allocateMemory(size);
        Platform.setMemory(address, (byte) 1, size);
        return address;
      });
      return true;
    }
  }

  /** lookup_table(name, mib): loads a table into the heap, once in each executor. */
  public static final class LookupTable implements UDF2<Long, Integer, Boolean> {
    // The collector never copies arrays this large. The margin leaves room for an array's header.
    private static final int PAGE_MIB = 8;
    private static final int PAGE_BYTES = PAGE_MIB * MIB - 64;
    private static final ConcurrentHashMap<Long, byte[][]> LOADED = new ConcurrentHashMap<>();

    @Override
    public Boolean call(Long name, Integer mib) {
      LOADED.computeIfAbsent(name, unused -> new byte[mib / PAGE_MIB][PAGE_BYTES]);
      return true;
    }
  }
}
