# AMQP 0-9-1 sessions through Bunny. They arrive on standard input.
require 'bunny'
require 'json'

# Bunny wants an IPv6 address in brackets, and then tries to resolve those too.
Bunny::Session.prepend(Module.new { def host_from_address(address) = super.delete('[]') })

# With TLS set, each session goes through one of the TLS front ends between LOWPORT and HIGHPORT.
def transport
  return {} unless ENV.key?('TLS')

  { tls: true, verify_peer: false, tls_silence_warnings: true, port: rand(ENV['LOWPORT'].to_i..ENV['HIGHPORT'].to_i) }
end

def session(host, s)
  connection = Bunny.new(host: host.include?(':') ? "[#{host}]" : host,
                         user: s['User'], password: s['Password'], vhost: s['VHost'],
                         heartbeat: s['Heartbeat'], connection_name: s['Name'], **transport).start
  channel = connection.create_channel
  exchange = channel.topic(s['Exchange'], no_declare: !s['Declare'])
  unless s['Queue'].empty?
    queue = channel.queue(s['Queue'], exclusive: true).bind(exchange, routing_key: s['RoutingKey'])
  end
  if s['Consume']
    channel.prefetch(s['Prefetch']) if s['Prefetch'].positive?
    queue.subscribe(manual_ack: !s['AutoAck']) { |delivery| channel.ack(delivery.delivery_tag) unless s['AutoAck'] }
  end
  channel.confirm_select if s['Confirm']
  s['Publish']&.each do |m|
    properties = { content_type: m['ContentType'], correlation_id: m['CorrelationID'], headers: m['Headers'] }
    exchange.publish(m['Body'], routing_key: s['RoutingKey'], persistent: m['Persistent'],
                                **properties.reject { |_, value| value.empty? })
    sleep m['Pause']
  end
  s['Polls'].times do
    queue.pop
    sleep 0.2
  end
  sleep s['Linger']
  connection.close unless s['Vanish']
end

threads = JSON.parse($stdin.read).map do |s|
  Thread.new do
    sleep s['Delay']
    session(ARGV[0], s)
  end
end
threads.each(&:join)
