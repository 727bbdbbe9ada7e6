import java.util.List;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** Spark's external shuffle service, on loopback. A worker's own listens on every interface. */
public class ShuffleService {
    public static void main(String[] args) throws Exception {
        TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
        TransportContext context = new TransportContext(conf, new ExternalBlockHandler(conf, null), true);
        context.createServer("127.0.0.1", Integer.parseInt(args[0]), List.of());
        Thread.currentThread().join();
    }
}
