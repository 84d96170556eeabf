{-# LANGUAGE OverloadedStrings #-}

-- | A web server on a loopback port that answers each request with its path, and remembers the
-- latest ones. Prints "READY port=N", malloc's statistics for each line of stdin, and "served=N"
-- when stdin ends.
module Main (main) where

import Control.Monad (replicateM_, unless)
import qualified Data.ByteString.Lazy as L
import Data.IORef
import qualified Data.Map.Strict as M
import Network.HTTP.Types (status200)
import Network.Wai
import Network.Wai.Handler.Warp (withApplication)
import System.IO
import System.Mem (performMajorGC)

foreign import ccall "malloc_stats" mallocStats :: IO ()

-- | Warp's buffers come from malloc, and are freed by finalizers that run a collection later.
answer :: IO ()
answer = isEOF >>= \end -> unless end (getLine >> replicateM_ 3 performMajorGC >> mallocStats >> putStrLn "ok" >> answer)

serve :: IORef (Int, M.Map Int Request) -> Application
serve state request respond = do
  atomicModifyIORef' state $ \(count, latest) ->
    let remembered = M.insert (count `mod` 500) request latest
     in remembered `seq` ((count + 1, remembered), ())
  respond (responseLBS status200 [] (L.fromStrict (rawPathInfo request)))

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  state <- newIORef (0, M.empty)
  withApplication (pure (serve state)) $ \port -> putStrLn ("READY port=" ++ show port) >> answer
  readIORef state >>= \(count, _) -> putStrLn ("served=" ++ show count)
