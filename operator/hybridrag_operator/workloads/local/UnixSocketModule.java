package dev.hybridrag;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnixDomainSocketAddress;
import java.util.Map;
import java.util.function.Supplier;
import org.opensearch.Version;
import org.opensearch.cluster.node.DiscoveryNode;
import org.opensearch.common.network.NetworkService;
import org.opensearch.common.settings.ClusterSettings;
import org.opensearch.common.settings.Settings;
import org.opensearch.common.util.BigArrays;
import org.opensearch.common.util.PageCacheRecycler;
import org.opensearch.core.action.ActionListener;
import org.opensearch.core.common.io.stream.NamedWriteableRegistry;
import org.opensearch.core.indices.breaker.CircuitBreakerService;
import org.opensearch.core.xcontent.NamedXContentRegistry;
import org.opensearch.http.HttpServerChannel;
import org.opensearch.http.HttpServerTransport;
import org.opensearch.http.netty4.Netty4HttpServerTransport;
import org.opensearch.telemetry.tracing.Tracer;
import org.opensearch.threadpool.ThreadPool;
import org.opensearch.transport.*;

/**
 * Makes a lone OpenSearch node serve HTTP on a Unix socket, and open no port. It takes the place of the
 * main class of the module transport-netty4, so the node has no other way to listen.
 */
public class UnixSocketModule extends Netty4ModulePlugin {
    @Override
    public Map<String, Supplier<HttpServerTransport>> getHttpTransports(
            Settings settings, ThreadPool pool, BigArrays arrays, PageCacheRecycler pages,
            CircuitBreakerService breakers, NamedXContentRegistry content, NetworkService network,
            HttpServerTransport.Dispatcher dispatcher, ClusterSettings cluster, Tracer tracer) {
        var groups = new SharedGroupFactory(settings);
        return Map.of(NETTY_HTTP_TRANSPORT_NAME, () -> new Netty4HttpServerTransport(
                settings, network, arrays, pool, content, dispatcher, cluster, groups, tracer) {
            @Override
            protected HttpServerChannel bind(InetSocketAddress nominal) throws InterruptedException {
                Channel socket = new ServerBootstrap()
                        .group(groups.getHttpGroup().getLowLevelGroup())
                        .channel(NioServerDomainSocketChannel.class)
                        .childOption(ChannelOption.ALLOCATOR, NettyAllocator.getAllocator())
                        .childHandler(configureServerChannelHandler())
                        .bind(UnixDomainSocketAddress.of(System.getProperty("hybridrag.socket")))
                        .sync().channel();
                return new Listener(nominal, socket::close);
            }
        });
    }

    @Override
    public Map<String, Supplier<Transport>> getTransports(
            Settings settings, ThreadPool pool, PageCacheRecycler pages, CircuitBreakerService breakers,
            NamedWriteableRegistry writeables, NetworkService network, Tracer tracer) {
        return Map.of(NETTY_TRANSPORT_NAME, () -> new TcpTransport(
                settings, Version.CURRENT, pool, pages, breakers, writeables, network, tracer) {
            @Override
            protected void doStart() {
                profileSettings.forEach(this::bindServer);
            }

            @Override
            protected TcpServerChannel bind(String profile, InetSocketAddress nominal) {
                return new Listener(nominal, () -> {});
            }

            @Override
            protected TcpChannel initiateChannel(DiscoveryNode node) throws IOException {
                throw new IOException("This node talks to no other.");
            }

            @Override
            protected void stopInternal() {}
        });
    }

    /** OpenSearch must be told an IP address and a port, though nothing listens there. */
    private record Listener(InetSocketAddress getLocalAddress, Runnable closing)
            implements HttpServerChannel, TcpServerChannel {
        public boolean isOpen() {
            return true;
        }

        public void close() {
            closing.run();
        }

        public void addCloseListener(ActionListener<Void> listener) {
            listener.onResponse(null);
        }
    }
}
